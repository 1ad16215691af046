//! The README and the manual. Other tests run the scripts of backup.md and the first of api.md.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Command;

use regex::Regex;

use crate::fixtures::*;
use crate::support::*;
use crate::teams::team_route;

tests! {
    the_commands_of_the_manual_work,
    every_command_in_the_manual_has_only_flags_that_exist,
    every_link_in_the_manual_leads_somewhere,
}

/// Pages whose scripts one cluster can run, in this order.
const RUN: [&str; 6] =
    ["README.md", "docs/operations.md", "docs/monitors.md", "docs/teams.md", "docs/daily-work.md", "docs/rest.md"];
/// Commands that build, don't end, or need another cluster. Each has a test of its own.
const LEFT_OUT: [&str; 10] = [
    "scripts/",
    "cargo ",
    "helm ",
    "kubectl create namespace",
    "narthex serve",
    "narthex ui",
    "narthex import",
    "narthex members",
    "narthex join",
    "curl -N",
];

fn pages() -> BTreeMap<PathBuf, String> {
    let docs = std::fs::read_dir("docs").unwrap().map(|entry| entry.unwrap().path());
    let paths = docs.filter(|path| path.extension().is_some_and(|it| it == "md")).chain(["README.md".into()]);
    paths.map(|path| (path.clone(), std::fs::read_to_string(path).unwrap())).collect()
}

fn scripts(page: &str) -> String {
    page.split("```").skip(1).step_by(2).filter_map(|block| block.strip_prefix("sh\n")).collect()
}

/// With the built binary as `narthex`.
fn bash(script: &str) -> Command {
    let mut shell = Command::new("bash");
    shell.args(["-euo", "pipefail", "-c", &format!("narthex() {{ \"$0\" \"$@\"; }}\n{script}")]);
    shell.arg(narthex_command().get_program());
    shell
}

fn the_commands_of_the_manual_work() {
    let (w, pages) = (World::new(), pages());
    let (s, shop) = (w.serve(), w.namespace("shop"));
    w.target_in(&shop, "web", "container_cpu_usage_seconds_total 1");
    kube().apply(&shop, service_monitor("web", "web", json!({"port": "metrics"})));
    kube().apply(&shop, team_route("routes", json!({"url": "http://127.0.0.1:9"})));
    s.install(quiet(&w, json!({"alerting": {"enabled": true}})));
    // A command may restart Prometheus, and `explain` fails until the target is up again.
    let prelude = r#"curl() { command curl --silent --fail-with-body --noproxy '*' "$@"; }
        explain() { for _ in $(seq 120); do narthex explain "$@" && return; sleep 1; done; false; }"#;
    for page in RUN {
        let script = scripts(&pages[Path::new(page)]).replace("\\\n", "");
        let lines = script.lines().filter(|line| !LEFT_OUT.iter().any(|start| line.starts_with(start)));
        let script = (Vec::from_iter(lines).join("\n"))
            .replace("narthex explain", "explain")
            .replace("namespaces/monitoring", &format!("namespaces/{}", w.ns))
            .replace("shop", &shop)
            .replace("127.0.0.1:11080", &s.http_address);
        let mut shell = bash(&format!("{prelude}\n{script}"));
        assert!(!run_command(shell.env("NARTHEX_ADDRESS", &s.grpc_address), "").success().is_empty(), "{page}");
    }
}

/// The CLI refuses an unknown command or flag before it comes to `--help`.
fn every_command_in_the_manual_has_only_flags_that_exist() {
    let in_script = Regex::new(r"(?m)(?:^|\| |&& |\$\()(narthex (?:'[^'\n]*'|[^'#>|&)\n])+)").unwrap();
    let (in_text, flag) = (Regex::new(r"`(narthex [a-z][^`]*)`").unwrap(), Regex::new(r"--[a-z-]+").unwrap());
    let mut count = 0;
    for (path, page) in pages() {
        for found in in_script.captures_iter(&scripts(&page).replace("\\\n", "")) {
            run_command(&mut bash(&format!("id=1; {} --help", &found[1])), "").success();
            count += 1;
        }
        // In a sentence a command may lack its values, so its flags are looked up.
        for found in in_text.captures_iter(&page).filter(|found| !found[1].starts_with("narthex help")) {
            let is_word = |word: &&str| word.chars().all(|c| c.is_ascii_lowercase());
            let mut command = Vec::from_iter(found[1].split_whitespace().skip(1).take_while(is_word).take(2));
            command.push("--help");
            let help = narthex(&command).success();
            for flag in flag.find_iter(&found[1]) {
                assert!(help.contains(flag.as_str()), "{}: {}", path.display(), &found[1]);
            }
        }
    }
    assert!(count > 30);
}

fn every_link_in_the_manual_leads_somewhere() {
    let (pages, link) = (pages(), Regex::new(r"\]\(([^)#:]*)(?:#([^)]*))?\)").unwrap());
    let anchor = |heading: &str| {
        let kept = heading.trim_start_matches('#').trim().chars().filter(|c| c.is_alphanumeric() || " -_".contains(*c));
        String::from_iter(kept).to_lowercase().replace(' ', "-")
    };
    let mut broken = Vec::new();
    for (path, page) in &pages {
        for found in link.captures_iter(page) {
            let target = if found[1].is_empty() { path.clone() } else { path.with_file_name(&found[1]) };
            let has_heading = |name: regex::Match| {
                let text = std::fs::read_to_string(&target).unwrap();
                text.lines().any(|line| line.starts_with('#') && anchor(line) == name.as_str())
            };
            if !target.exists() || !found.get(2).is_none_or(has_heading) {
                broken.push(format!("{}: {}", path.display(), &found[0]));
            }
        }
    }
    assert_eq!(broken, [""; 0]);
}
