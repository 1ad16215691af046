//! What the last release offered is still there: CRD fields, commands, flags and chart values.

mod help;
mod schema;

use std::fs;
use std::process::Command;

use self::help::Help;
use crate::support::*;

tests! {
    every_released_crd_field_is_still_there: offline + previous,
    every_released_command_and_flag_is_still_there: offline + previous,
    every_released_chart_value_is_still_there: offline + previous,
    a_schema_may_widen_but_not_narrow: offline,
    a_command_may_gain_but_not_lose: offline,
}

/// The commands that no help lists.
const HIDDEN_COMMANDS: [&str; 1] = ["pre-delete"];

/// The chart's defaults that were changed on purpose. docs/install.md tells those who upgrade.
const CHANGED_DEFAULTS: [&str; 1] = [
    // The old request was less than the server's limits allow it to use.
    r#"values.yaml.resources.requests.memory: was "64Mi", and is "384Mi""#,
];

/// Kubernetes needs these to price a CEL rule. The validator of the last release refused what exceeds them.
const CEL_BOUNDS: [&str; 2] = ["maxLength was null, and is 253", "maxItems was null, and is 256"];

fn previous(args: &[&str]) -> String {
    run_command(isolated_command(&testbed::previous_binary()).args(args), "").success()
}

#[track_caller]
fn assert_nothing_broke(breaks: &[String]) {
    assert!(breaks.is_empty(), "this breaks users of the last release:\n{}", breaks.join("\n"));
}

fn every_released_crd_field_is_still_there() {
    let (released, current) = (documents(&previous(&["crds"])), documents(&narthex(&["crds"]).success()));
    assert_contains(names(&released).join(" "), "monitoringclusters.narthex.dev");
    let mut breaks = Vec::new();
    for old in &released {
        match current.iter().find(|new| new.name() == old.name()) {
            Some(new) => breaks.extend(crd_breaks(old.name(), &old["spec"], &new["spec"])),
            None => breaks.push(format!("{}: is gone", old.name())),
        }
    }
    breaks.retain(|found| !CEL_BOUNDS.iter().any(|bound| found.ends_with(bound)));
    assert_nothing_broke(&breaks);
}

fn crd_breaks(name: &str, old: &Value, new: &Value) -> Vec<String> {
    let identity = |spec: &Value| json!({"scope": spec["scope"], "names": spec["names"]});
    let mut breaks = schema::lost_values(name, &identity(old), &identity(new));
    for old in old["versions"].items().iter().filter(|version| version["served"] == true) {
        let path = format!("{name}/{}", old["name"].text());
        let mut served = new["versions"].items().iter().filter(|version| version["served"] == true);
        let Some(new) = served.find(|new| new["name"] == old["name"]) else {
            breaks.push(format!("{path}: is no longer served"));
            continue;
        };
        breaks.extend(schema::lost_values(&path, &old["subresources"], &new["subresources"]));
        breaks.extend(schema::breaks(&path, &old["schema"]["openAPIV3Schema"], &new["schema"]["openAPIV3Schema"]));
    }
    breaks
}

fn every_released_command_and_flag_is_still_there() {
    let listed = help::commands(&previous(&["-h"]));
    assert!(listed.contains(&"configure".to_owned()), "the help was misread: {listed:?}");
    let commands = listed.iter().map(String::as_str).chain(HIDDEN_COMMANDS);
    let mut breaks = Vec::new();
    for args in commands.map(|command| vec![command, "-h"]).chain([vec!["-h"]]) {
        let name = format!("narthex {}", args.join(" ")).replace(" -h", "");
        let old = Help::parse(&previous(&args));
        assert!(old.has("--help"), "the help of {name} was misread");
        match narthex(&args).into_result() {
            Ok(new) => breaks.extend(old.breaks(&Help::parse(&new)).iter().map(|line| format!("{name}: {line}"))),
            Err(_) => breaks.push(format!("{name}: is gone")),
        }
    }
    assert_nothing_broke(&breaks);
}

fn every_released_chart_value_is_still_there() {
    let versions = |file: &str| {
        let path = format!("charts/narthex/{file}");
        let released = run_command(Command::new("scripts/released").args(["show", &path]), "").success();
        (yaml(&released), yaml(&fs::read_to_string(path).unwrap()))
    };
    let (old, new) = versions("values.yaml");
    let mut breaks = schema::lost_values("values.yaml", &old, &new);
    breaks.retain(|change| !CHANGED_DEFAULTS.contains(&change.as_str()));
    let (old, new) = versions("values.schema.json");
    breaks.extend(schema::breaks("values.schema.json", &old, &new));
    assert_nothing_broke(&breaks);
}

fn a_schema_may_widen_but_not_narrow() {
    let narrow = json!({
        "properties": {
            "mode": {"type": "string", "enum": ["a"]},
            "names": {"type": "array", "items": {"$ref": "#/definitions/name"}},
            "shards": {"type": "integer", "minimum": 1},
        },
        "required": ["mode"],
        "definitions": {"name": {"type": "string", "pattern": "^a"}},
    });
    let mut wide = json!({
        "properties": {
            "extra": {"type": "boolean"},
            "mode": {"type": "string", "enum": ["a", "b"]},
            "names": {"type": "array", "items": {"type": "string"}},
            "shards": {"type": "integer", "minimum": 0},
        },
    });
    assert_nothing_broke(&schema::breaks("x", &narrow, &wide));
    let expected = [
        r#"x: now requires "mode""#,
        "x.extra: is gone",
        r#"x.mode: no longer takes "b""#,
        r#"x.names[]: pattern was null, and is "^a""#,
        "x.shards: minimum was 0, and is 1",
    ];
    assert_eq!(schema::breaks("x", &wide, &narrow), expected);
    wide["properties"]["shards"]["type"] = json!("string");
    assert_eq!(schema::breaks("x", &narrow, &wide), [r#"x.shards: type was "integer", and is "string""#]);
}

fn a_command_may_gain_but_not_lose() {
    let less = Help::parse(
        "Usage: narthex get [OPTIONS] --cluster <NAME>\n\nOptions:\n\
        \x20     --cluster <NAME>   Its name\n\
        \x20     --output <FORMAT>  Print [possible values: json]\n",
    );
    let more = Help::parse(
        "Usage: narthex get [OPTIONS] [FILE]...\n\nArguments:\n  [FILE]...  Files\n\nOptions:\n\
        \x20     --cluster <NAME>\n\
        \x20         Its name [env: CLUSTER=] [default: main]\n\
        \x20 -o, --output <FORMAT>  Print [possible values: json, yaml]\n\
        \x20     --wait             Wait\n",
    );
    assert_nothing_broke(&less.breaks(&more));
    let expected = [
        "--cluster no longer defaults to main",
        "--cluster no longer reads CLUSTER",
        "--output no longer has the name -o",
        "--output no longer takes yaml",
        "--wait is gone",
        "argument 1 is gone",
        "--cluster is now required",
    ];
    assert_eq!(more.breaks(&less), expected);
}
