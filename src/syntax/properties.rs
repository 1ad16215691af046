//! Holds the checkers to promtool and to linear time, and feeds every parser noise.

use std::time::Instant;

use serde_json::{Value, json};

use super::testing::{
    CONFIG, HOSTILE, RULES, Rng, assert_promtool_accepts, cases, metric_names, promtool_accepts, promtool_promql,
    promtool_targets,
};
use super::version::Version;
use super::{duration, names, promql, regex, size, template, yaml};

const VERSION: Version = Version::new(3, 5, 0);

#[rustfmt::skip]
const REGEX: &[&str] = &[
    "a", "z", "é", "1", ".", "|", "(", ")", "(a)", "(a|)", "(?:", "(?i)", "(?s-m:", "(?-)", "(?x)", "(?P<n>", "(?<n>a)", "(?=",
    "*", "+", "?", "{", "}", ",", "{2}", "{0}", "{40,}", "{3,2}", "{1,1000}", "{01}", "[", "]", "[^", "[a-z]", "-", "&&", "^", "$",
    "[:alpha:]", "[:", ":]", "\\", r"\d", r"\b", r"\B", r"\z", r"\Z", r"\Q", r"\E", r"\1", r"\12", r"\0", r"\x41", r"\x{10ffff}",
    r"\x", r"\pL", r"\p{Greek}", r"\P{^Han}", r"\p", r"\.", r"\_", r"\<", " ", "\n",
];
const DURATION: &[&str] =
    &["0", "1", "30", "292", "293", "9223372036", "1s", "5m", "2h", "ms", "s", "d", "w", "y", ".", "-"];
#[rustfmt::skip]
const SIZE: &[&str] = &[
    "0", "1", "7", "8", "1024", "9223372036854775807", "1KB", "1.5MB", "2GiB", "B", "KB", "kB", "MiB", "TB", "PB", "EB", "EiB", "i", "e3", ".",
];

#[rustfmt::skip]
const PROMQL: &[(&str, &[&str])] = &[
    ("<vector>", &[
        "up", "<selector>", "<selector><shift>", "(<vector>)", "-<vector>", "<vector> <op> <any>", "<any> <op> <vector>",
        "<vector> <op> <matching> <vector>", "rate(<range>)", "<aggregate>(<vector>)", "<aggregate> by <labels> (<vector>)",
        "topk(<scalar>, <vector>) without <labels>", "count_values(<text>, <vector>)", "vector(<scalar>)", "round(<any>, <any>)",
        "label_join(<vector>, <text>, <text>)", "hour()", "<function>(<any>)", "<function>(<any>, <any>)",
        "<function>(<any>, <scalar>, <any>)",
    ]),
    ("<any>", &["1", "<vector>", "<vector>", "<scalar>", "<scalar>", "<range>", "<text>"]),
    ("<scalar>", &["1", "<number>", "time()", "scalar(<vector>)", "<scalar> <op> <scalar>", "+<scalar>"]),
    ("<number>", &["1", "0", ".5", "1.", "1e-3", "0x1F", "0x1d", "1_000", "010", "09", "5m", "1h30m", "1ms", "Inf", "nan", "1e19"]),
    ("<range>", &["up[5m]", "<selector>[<number>]<shift>", "<vector>[<number>:]", "(<vector>)[1h:<number>]<shift>"]),
    ("<shift>", &["", "", " offset <number>", " offset -<number>", " @ <number>", " @ start()<shift>", " offset 5m<shift>"]),
    ("<selector>", &["up", "<word>", "<word>{<matcher>}", "{<matcher>}", "{<matcher>, <matcher>,}"]),
    ("<matcher>", &["a='b'", "<word>=<text>", "<word>!=<text>", "<word>=~<text>", "<text>!~<text>", "<text>"]),
    ("<text>", &["'a'", "\"\"", "\".*\"", "`\\d+`", "'a|'", r#""\\.\n\u00e9""#, "'__name__'", r"'\x41\101'", "'a.b'"]),
    ("<word>", &[
        "a", "a", "b", "b", "a:b", ":a", "__name__", "sum", "by", "without", "offset", "or", "on", "bool", "start", "inf", "atan2",
        "group_left", "limitk", "step", "rate",
    ]),
    ("<labels>", &["(a)", "()", "(<word>)", "(<word>, <text>,)"]),
    ("<matching>", &["", "on <labels>", "ignoring <labels> group_left", "on <labels> group_right <labels>"]),
    ("<op>", &["+", "-", "*", "/", "%", "^", "atan2", "==", "!=", ">", "<= bool", "and", "OR", "unless"]),
    ("<aggregate>", &["sum", "avg", "count", "group", "MAX", "min", "stddev", "stdvar", "quantile"]),
    ("<function>", &[
        "abs", "absent_over_time", "clamp", "clamp_min", "histogram_fraction", "histogram_quantile", "predict_linear",
        "quantile_over_time", "year", "sort_by_label", "first_over_time", "holt_winters", "pi",
    ]),
];
const PROMQL_NOISE: &[&str] = &[
    "(", ")", "[", "]", "{", "}", ",", ":", " ", "\n", "#", "\"", "\\", "=", "~", "!", "-", ".", "_", "e", "x", "0",
    "s", "é",
];

#[rustfmt::skip]
const TEMPLATE: &[(&str, &[&str])] = &[
    ("<body>", &[
        "a", "<body> <body>", "{{ <pipe> }}", "{{- <pipe> -}}", "{{<pipe>}}", "{{/* a */}}", "{{- /* a */ -}}", "{{ break }}",
        "{{ <open> <pipe> }}<body>{{ end }}", "{{ <open> <pipe> }}<body>{{ else }}<body>{{end}}",
        "{{ <open> <pipe> }}<body>{{ else <open> <pipe> }}<body>{{ end }}", "{{ range $a, $b := <pipe> }}<body>{{ end }}",
        "{{ define `t` }}<body>{{ end }}", "{{ block \"u\" <pipe> }}<body>{{ end }}", "{{ template \"t\" <pipe> }}",
        "{{ template \"t\" }}", "{{ $a := <pipe> }}<body>",
    ]),
    ("<open>", &["if", "with", "range"]),
    ("<pipe>", &[".", "<value>", "<function> <value>", "<function> <value> <value>", "<pipe> | <function>", "<value>|<value>", "$b = <value>"]),
    ("<function>", &["humanize", "printf", "eq", "query", "index", "title", "reReplaceAll", "default", "now", "tmpl"]),
    ("<value>", &[
        "$value", "$labels.a", "$labels.é", "$a", "$b.c.d", "$", "$.Labels", ".", ".Value", "(<pipe>)", "(<pipe>).a", "<function>", "\"a\\n\"",
        "`}}`", "'a'", r"'\n'", "1", "-1.5", "+1e3", "0x1F", "08", "1_0", "99999999999999999999", "true", "nil",
    ]),
];
const TEMPLATE_NOISE: &[&str] = &[
    "{{",
    "}}",
    "{{ end }}",
    "(",
    ")",
    "|",
    ",",
    ":=",
    "=",
    " ",
    "\n",
    "-",
    ".",
    "$",
    "\"",
    "'",
    "\\",
    "/*",
    "_",
    "e",
    "0",
];

fn sentence(rng: &mut Rng, start: &str, grammar: &[(&str, &[&str])], noise: &[&str]) -> String {
    let text = rng.expand(start, grammar, 5);
    if rng.one_in(2) { rng.mutate(&text, noise) } else { text }
}

fn config_with(field: &str, value: Value) -> String {
    yaml::to_flow(&json!({"scrape_configs": [{"job_name": "a", field: value}]}))
}

fn rule_file(rule: Value) -> String {
    yaml::to_flow(&json!({"groups": [{"name": "a", "rules": [rule]}]}))
}

/// All that we accept, promtool accepts. And we refuse at most 1 in 20 of the inputs that it accepts.
fn agrees(
    command: &[&str],
    mut generate: impl FnMut(&mut Rng) -> String,
    accepts: impl Fn(&str) -> bool,
    file: impl Fn(&str) -> String,
) {
    let mut rng = Rng::seeded();
    let (accepted, refused): (Vec<_>, Vec<_>) =
        (0..cases()).map(|_| generate(&mut rng)).partition(|text| accepts(text));
    assert!(accepted.len().min(refused.len()) > cases() / 20, "the inputs are too one-sided to show anything");
    let files = |texts: &[String]| texts.iter().map(|text| file(text)).collect::<Vec<_>>();
    assert_promtool_accepts(command, &files(&accepted));
    let verdicts = promtool_accepts(command, &files(&refused));
    let stricter: Vec<_> = refused.iter().zip(verdicts).filter_map(|(text, valid)| valid.then_some(text)).collect();
    println!(
        "{} accepted; {} refused by us alone: {:?}",
        accepted.len(),
        stricter.len(),
        &stricter[..stricter.len().min(30)]
    );
    assert!(stricter.len() <= accepted.len() / 20);
}

#[test]
#[ignore = "needs promtool"]
fn regexes_agree_with_promtool() {
    let file = |pattern: &str| config_with("relabel_configs", json!([{"action": "labeldrop", "regex": pattern}]));
    agrees(CONFIG, |rng| rng.text(REGEX, 6), |pattern| regex::check(pattern).is_ok(), file);
}

/// Groups in groups, each with alternatives that start alike in one of the ways that Go can take apart.
fn nested_alternatives(rng: &mut Rng) -> String {
    const STARTS: &[&str] =
        &["a", "a", ".", "[ab]", "a{2}", r"\d", "(?:a)", "(?i:a)", "[Aa]", "é", "(?:a|b)", "(?:.a|.b)"];
    let (width, open) = (2 + rng.below(20), rng.pick(&["(", "(?:", "(?i:"]));
    let (start, close) = (rng.text(STARTS, 2), rng.pick(&[")", ")", ")+"]));
    (0..=rng.below(48)).fold("z".into(), |inner, _| {
        let mut branches: Vec<_> = (1..width).map(|count| start.repeat(count) + "xy").collect();
        branches.insert(if rng.one_in(8) { rng.below(width) } else { width - 1 }, start.repeat(width) + &inner);
        format!("{open}{}{close}", branches.join("|"))
    })
}

#[test]
#[ignore = "needs promtool"]
fn promtool_accepts_the_nesting_that_we_do() {
    let mut rng = Rng::seeded();
    let patterns = (0..cases() / 20).map(|_| nested_alternatives(&mut rng));
    let readable = patterns.filter(|pattern| regex::measure(pattern).is_ok());
    let (accepted, refused): (Vec<_>, Vec<_>) = readable.partition(|pattern| regex::check(pattern).is_ok());
    let relabeling = |pattern: &String| config_with("relabel_configs", json!([{"action": "drop", "regex": pattern}]));
    let matcher = |pattern: &String| rule_file(json!({"record": "a", "expr": format!("up{{a=~`{pattern}`}}")}));
    assert!(accepted.len() > refused.len());
    assert_promtool_accepts(CONFIG, &accepted.iter().map(relabeling).collect::<Vec<_>>());
    assert_promtool_accepts(RULES, &accepted.iter().map(matcher).collect::<Vec<_>>());
    let verdicts = promtool_accepts(CONFIG, &refused.iter().map(relabeling).collect::<Vec<_>>());
    assert!(verdicts.contains(&false), "no input reaches Go's limit");
}

#[test]
#[ignore = "needs promtool"]
fn durations_agree_with_promtool() {
    let file = |text: &str| config_with("scrape_interval", text.into());
    agrees(CONFIG, |rng| rng.text(DURATION, 4), |text| duration::parse(text).is_ok(), file);
}

#[test]
#[ignore = "needs promtool"]
fn sizes_agree_with_promtool() {
    let file = |text: &str| config_with("body_size_limit", text.into());
    agrees(CONFIG, |rng| rng.text(SIZE, 3), |text| size::prometheus_bytes(text).is_ok(), file);
}

#[test]
#[ignore = "needs promtool"]
fn queries_agree_with_promtool() {
    let generate = |rng: &mut Rng| sentence(rng, "<vector>", PROMQL, PROMQL_NOISE);
    let file = |expr: &str| rule_file(json!({"record": "a", "expr": expr}));
    agrees(RULES, generate, |expr| promql::check(expr, VERSION).is_ok(), file);
}

#[test]
#[ignore = "needs promtool"]
fn matchers_agree_with_promtool_on_the_empty_string() {
    let generate = |rng: &mut Rng| format!("{{a=~`{}`}}", rng.text(REGEX, 5));
    let file = |expr: &str| rule_file(json!({"record": "a", "expr": expr}));
    agrees(RULES, generate, |expr| promql::check(expr, VERSION).is_ok(), file);
}

#[test]
#[ignore = "needs promtool"]
fn templates_agree_with_promtool() {
    let generate = |rng: &mut Rng| sentence(rng, "<body>", TEMPLATE, TEMPLATE_NOISE);
    let file = |text: &str| rule_file(json!({"alert": "A", "expr": "up", "annotations": {"a": text}}));
    agrees(RULES, generate, |text| template::measure(text, VERSION).is_ok(), file);
}

#[test]
#[ignore = "needs promtool"]
fn hostile_text_reaches_prometheus_unchanged_and_matches_only_itself() {
    let mut rng = Rng::seeded();
    let random = (0..300).map(|_| rng.text(&HOSTILE, 4));
    let texts: Vec<String> = HOSTILE.map(String::from).into_iter().chain(["k".repeat(2000)]).chain(random).collect();
    let group = |(index, text): (usize, &String)| json!({"targets": [format!("t{index}:1")], "labels": {"text": text, text: "key"}});
    let groups: Vec<_> = texts.iter().enumerate().map(group).collect();
    let pattern = texts.iter().map(|text| regex::escape(text)).collect::<Vec<_>>().join("|");
    let config = json!({"scrape_configs": [{
        "job_name": "a",
        "static_configs": ([groups, vec![json!({"targets": ["decoy:1"], "labels": {"text": "b-c"}})]].concat()),
        "relabel_configs": [{"action": "keep", "source_labels": ["text"], "regex": pattern}],
    }]});
    for file in [yaml::to_flow(&config), yaml::to_string(&config)] {
        let targets = promtool_targets(&file, "a");
        let labels = |instance: &str| targets.iter().find(|labels| labels["instance"] == instance);
        for (index, text) in texts.iter().enumerate() {
            let labels = labels(&format!("t{index}:1")).expect(text);
            assert_eq!((&labels["text"], &labels[text]), (&json!(text), &json!("key")));
        }
        assert_eq!(labels("decoy:1"), None);
    }
}

#[test]
fn no_parser_panics_and_errors_stay_short() {
    let mut rng = Rng::seeded();
    let pieces = [&HOSTILE, REGEX, DURATION, SIZE, PROMQL_NOISE, TEMPLATE_NOISE, &["Gi", "E", "v"]].concat();
    for _ in 0..cases() {
        let (query, body) = (rng.expand("<vector>", PROMQL, 5), rng.expand("<body>", TEMPLATE, 5));
        for text in
            [rng.text(&pieces, 12), rng.text(DURATION, 30), rng.mutate(&query, &pieces), rng.mutate(&body, &pieces)]
        {
            let errors = [
                regex::measure(&text).err(),
                promql::check(&text, VERSION).err(),
                template::measure(&text, VERSION).err(),
                duration::parse(&text).err(),
                duration::parse_lenient(&text).err(),
                size::quantity_bytes(&text).err(),
                size::prometheus_bytes(&text).err(),
                names::label_key(&text).err(),
                Version::parse(&text).err(),
                yaml::documents(text.as_bytes()).err(),
            ];
            assert!(errors.iter().flatten().all(|error| error.len() < 1000 && !error.contains('\n')), "{errors:?}");
            assert_eq!(regex::check(&regex::escape(&text)), Ok(()));
            let value = json!({&text: [&text]});
            assert_eq!(yaml::documents(yaml::to_string(&value).as_bytes()), Ok(vec![value]));
        }
    }
}

/// One input of `count` parts must take about as long as 32 with a 32nd of them each, on a machine of any speed.
#[track_caller]
fn assert_linear(count: usize, input: impl Fn(usize) -> String, accepts: impl Fn(&str) -> bool) {
    const PIECES: usize = 32;
    let time = |text: &str, times: usize| {
        let start = Instant::now();
        assert!((0..times).all(|_| accepts(text)));
        start.elapsed()
    };
    let (whole, piece) = (input(count), input(count / PIECES));
    // A busy machine can stall either side of one attempt.
    let is_linear = (0..10).any(|_| time(&whole, 1) < 4 * time(&piece, PIECES));
    assert!(is_linear, "the time grows faster than the input");
}

#[test]
fn checks_take_linear_time() {
    let is_regex = |text: &str| regex::measure(text).is_ok();
    assert_linear(21_000, |count| format!("[{}]", "[:a".repeat(count)), is_regex);
    assert_linear(21_000, |count| "{1,".repeat(count), is_regex);
    assert_linear(2000, metric_names, is_regex);

    let is_query = |text: &str| promql::measure(text, VERSION).is_ok();
    assert_linear(12_000, |count| format!("1{}", "+1".repeat(count)), is_query);
    let grouped = |count| format!("a * on ({}) group_left ({}) b", "x,".repeat(count), "y,".repeat(count));
    assert_linear(8000, grouped, is_query);

    let variables = |count| "{{$a:=1}}".repeat(count) + &"{{$value}}".repeat(count);
    assert_linear(3400, variables, |text| template::measure(text, VERSION).is_ok());
}

/// promtool has its own rewrite, on Prometheus's own parse. A selector that ours missed would show in no other way.
#[test]
#[ignore = "needs promtool"]
fn promtool_confines_an_expression_as_we_do() {
    let mut rng = Rng::seeded();
    let texts = (0..cases() * 4).map(|_| sentence(&mut rng, "<vector>", PROMQL, PROMQL_NOISE));
    // The line ends let a comment end, and the operator joins only vectors.
    let operands =
        texts.map(|text| format!("({text}\n)")).filter(|text| promql::check(&format!("up or {text}"), VERSION).is_ok());
    let operands = Vec::from_iter(operands);
    assert!(operands.len() > cases() / 4);
    for some in operands.chunks(25) {
        let expr = format!("up or {}", some.join(" or "));
        let ours = promql::confine(&expr, VERSION, "tenant", "shop").unwrap().expr;
        let theirs = promtool_promql(&["label-matchers", "set", &expr, "tenant", "shop"]);
        assert!(theirs.contains("up{tenant=\"shop\"}"), "{theirs}");
        // Deleting a label that no selector has only respells the expression.
        assert_eq!(promtool_promql(&["label-matchers", "delete", &ours, "absent"]), theirs, "{expr}");
    }
}
