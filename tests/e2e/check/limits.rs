//! Every command that reads a file ends with a result or names a limit, in 1 GiB of address space.

use crate::fixtures::*;
use crate::support::*;

/// Returns what it printed, once it has ended with `code`.
#[track_caller]
fn capped(args: &[&str], input: &str, code: i32) -> String {
    let mut command = isolated_command("prlimit");
    let output = run_command(command.args(["--as=1073741824", "--core=0", NARTHEX]).args(args), input);
    assert_eq!(output.code, code, "{args:?}: {}", output.stderr);
    output.stdout + &output.stderr
}

fn dense(maps: usize) -> String {
    format!("[{}0]", r#"{"":0},"#.repeat(maps))
}

pub fn a_file_past_a_limit_is_refused_by_its_name() {
    let laughs = (1..30).map(|n| format!("a{n}: &a{n} [*a{m}, *a{m}, *a{m}]\n", m = n - 1)).collect::<String>();
    let list = json!({"kind": "XList", "apiVersion": "v".repeat(100_000), "items": vec![json!({}); 30_000]});
    // No command gets as far as connecting.
    let address = free_address();
    let configure = ["configure", "--address", &address, "-f", "-"];
    let diff = ["diff", "--address", &address, "-f", "-"];
    let set_file = ["configure", "--address", &address, "--set-file", "exporters=-"];
    for (input, limit) in [
        (format!("a0: &a0 [x]\n{laughs}"), "aliases expand to more than 250000 values"),
        ("[".repeat(1_000_000), "nested more than 48 deep"),
        (format!("[{}0]", "[[[[0]]]],".repeat(750_000)), "more than 500000 lists"),
        (dense(4_500_000), "more than 500000 maps"),
        ("#".repeat(33 << 20), "larger than 32 MiB"),
    ] {
        for args in [&["check", "-"][..], &configure, &diff, &set_file] {
            assert_contains(capped(args, &input, 1), limit);
        }
    }
    assert_contains(capped(&["check", "-"], &list.to_string(), 1), "longer than 317 bytes");
    let spec = format!(r#"{{"exporters": {}}}"#, dense(490_000));
    for args in [&["check", "-"][..], &configure, &set_file] {
        assert_contains(capped(args, &spec, 1), "larger than 256 KiB");
    }
    for flag in ["--ca", "--token-file"] {
        assert_contains(capped(&["status", "--address", &address, flag, "/dev/zero"], "", 1), "larger than 4 MiB");
    }
}

pub fn check_holds_one_large_file_at_a_time() {
    let folder = tempfile::tempdir().unwrap();
    let file = |name: &str, content: String| {
        let path = folder.path().join(name);
        std::fs::write(&path, content).unwrap();
        path.display().to_string()
    };
    // As values, each takes a third of the address space.
    let large = file("large.json", format!(r#"{{"kind": "ConfigMap", "a": {}}}"#, dense(490_000)));
    let rule = file("rule.json", recording("a", "vector(1)").to_string());
    let summary = capped(&["check", &large, &large, &large, &rule], "", 0);
    assert_eq!(summary, "1 valid, 0 invalid, 3 of other kinds\n");
}

pub fn a_file_at_every_limit_fits_after_the_most_text() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("text.json").display().to_string();
    std::fs::write(&path, format!(r#"{{"kind": "ConfigMap", "a": "{}"}}"#, "x".repeat(31 << 20))).unwrap();
    let nested = |open: &str, close: &str| format!("{}0{},", open.repeat(40), close.repeat(40)).repeat(12_490);
    let values = [nested(r#"{"a":"#, "}"), nested("[", "]"), r#""a","#.repeat(1_350_000)].concat();
    let items = format!(r#"{}{{"a": [{values}"{}"]}}"#, "{},".repeat(99_000), "x".repeat(21 << 20));
    let input = format!(r#"{{"kind": "ConfigMapList", "apiVersion": "{}", "items": [{items}]}}"#, "v".repeat(317));
    assert_contains(capped(&["check", &path, &path, &path, &path, "-"], &input, 1), "more than 128 MiB together");
}

pub fn check_counts_the_faults_past_a_thousand() {
    let mut object = recording(&"n".repeat(1_000_000), "vector(1)");
    (0..5000).for_each(|number| object[format!("k{number}")] = json!(1));
    let printed = capped(&["check", "-"], &object.to_string(), 1);
    let lines: Vec<_> = printed.lines().collect();
    assert_eq!(lines.len(), 1002);
    assert_contains(lines[1000], "...: and 400");
    assert!(printed.len() < 1_000_000, "{} bytes", printed.len());
}
