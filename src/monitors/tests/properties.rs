//! Whatever compiles, promtool accepts; and nothing makes the compiler panic.

use super::*;
use crate::monitors::providers::PROVIDERS;
use crate::syntax::testing::{CONFIG, HOSTILE, RULES, Rng, assert_promtool_accepts, cases, promtool_accepts};

const NAMES: [&str; 7] =
    ["ServiceMonitor", "PodMonitor", "Probe", "ScrapeConfig", "PrometheusRule", "remoteWrite", "additional"];

/// Compiles the input called `name`, to the file that Prometheus would read.
fn file(name: &str, input: &Value, shard: Shard) -> Result<String, Faults> {
    let cluster = Cluster::default();
    let context = cluster.context(true);
    let compiled = match MonitorKind::parse(name) {
        Some(kind) => {
            discovery(kind, "shop", &input.to_string(), context.limits);
            compile(kind, "shop", "web", &input.to_string(), &context)?
        }
        None if name == "additional" => compile_additional(yaml::to_string(input).as_bytes(), &context)?,
        None => {
            let entries = remote_write(input.as_array().map_or(&[], Vec::as_slice), "", "shop", &context)?.entries;
            return Ok(yaml::to_string(&json!({"remote_write": entries})));
        }
    };
    Ok(if name == "PrometheusRule" {
        compiled.rule_file().unwrap_or("groups: []").into()
    } else {
        config_file(&compiled, shard)
    })
}

/// Every value in `value` with its key, itself included.
fn parts<'a>(key: &'a str, value: &'a Value, pointer: String, out: &mut Vec<(String, &'a str, &'a Value)>) {
    match value {
        Value::Array(items) => {
            items.iter().enumerate().for_each(|(at, item)| parts(key, item, format!("{pointer}/{at}"), out))
        }
        Value::Object(map) => {
            map.iter().for_each(|(key, item)| parts(key, item, format!("{pointer}/{}", key.replace('/', "~1")), out));
        }
        _ => {}
    }
    out.push((pointer, key, value));
}

/// Changes a few values of a sample, or grafts fields from elsewhere in it.
pub fn mutated(rng: &mut Rng, sample: &Value) -> Value {
    let (mut all, mut input) = (Vec::new(), sample.clone());
    parts("", sample, String::new(), &mut all);
    for _ in 0..=rng.below(3) {
        let (pointer, ..) = rng.pick(&all);
        let Some(target) = input.pointer_mut(&pointer) else { continue };
        // Parts are listed depth first, so a near one is often a field that fits here too.
        let near = all.iter().position(|part| part.0 == pointer).unwrap() + rng.below(30);
        let (_, key, graft) = all[near.saturating_sub(15).min(all.len() - 1)];
        match (rng.below(6), &mut *target) {
            (0, _) => *target = Value::Null,
            (1, _) => {
                *target =
                    rng.pick(&[json!(""), json!(0), json!(-1), json!(i64::MAX), json!([]), json!({}), json!([null])])
            }
            (2, Value::Object(map)) => drop(map.insert(rng.text(&HOSTILE, 2), graft.clone())),
            (_, Value::Object(map)) => drop(map.insert(key.into(), graft.clone())),
            (_, Value::Array(items)) => items.extend(items.first().cloned()),
            (2, _) => *target = rng.text(&HOSTILE, 2).into(),
            (3 | 4, Value::String(text)) => *text = rng.mutate(text, &HOSTILE),
            _ => *target = graft.clone(),
        }
    }
    input
}

fn accepted_mutants(name: &str, sample: &Value, rng: &mut Rng) -> Vec<String> {
    let shards = [ONE_SHARD, Shard { index: u32::MAX - 1, count: u32::MAX }];
    let attempt = |_| file(name, &mutated(rng, sample), rng.pick(&shards)).ok();
    (0..cases() / 4).filter_map(attempt).collect()
}

#[test]
fn no_mutant_panics_and_the_mutants_get_both_verdicts() {
    let mut rng = Rng::seeded();
    for name in NAMES {
        let accepted = accepted_mutants(name, &SAMPLES[name], &mut rng).len();
        assert!(accepted > cases() / 40 && accepted < cases() / 4, "{name}: {accepted}");
    }
}

#[test]
#[ignore = "needs promtool"]
fn promtool_accepts_whatever_compiles() {
    let mut rng = Rng::seeded();
    for name in NAMES {
        let mut files = vec![file(name, &SAMPLES[name], ONE_SHARD).unwrap()];
        files.extend(accepted_mutants(name, &SAMPLES[name], &mut rng));
        assert_promtool_accepts(if name == "PrometheusRule" { RULES } else { CONFIG }, &files);
    }
}

/// Debian builds promtool without some providers, which then go unchecked. It only parses, and runs no discovery.
#[test]
#[ignore = "needs promtool"]
fn promtool_accepts_every_provider_that_it_has() {
    let empty = |key: &str| json!({"scrape_configs": [{"job_name": "a", key: []}]}).to_string();
    let has = promtool_accepts(CONFIG, &Vec::from_iter(PROVIDERS.iter().map(|(_, key, _)| empty(key))));
    let (known, lacking): (Vec<_>, Vec<_>) =
        PROVIDERS.iter().map(|(name, ..)| *name).zip(has).partition(|(_, has)| *has);
    println!("skipped, because this promtool lacks them: {:?}", Vec::from_iter(lacking.iter().map(|(name, _)| name)));
    assert!(known.len() > PROVIDERS.len() / 2);
    let mut rng = Rng::seeded();
    for (name, _) in known {
        let sample = json!({name: SAMPLES["providers"][name]});
        let mut files = vec![file("ScrapeConfig", &sample, ONE_SHARD).unwrap()];
        files.extend(accepted_mutants("ScrapeConfig", &sample, &mut rng));
        assert_promtool_accepts(CONFIG, &files);
    }
}

#[test]
#[ignore = "needs promtool"]
fn promtool_accepts_every_relabeling_that_we_do() {
    let choices = value(
        "action: [replace, Keep, drop, hashmod, labelmap, LabelDrop, labelkeep, lowercase, uppercase, keepequal, dropequal, '']
sourceLabels: [[], [a], [a.b, é], [''], ['null']]
targetLabel: [a, a, '', a.b, $1, '${1}a', '1', 'null']
regex: ['', (.*), a, '(', 'null', '~']
separator: ['', ;, ',']
replacement: ['', $1, a, '${1}', a.b]
modulus: [0, 1, 7]",
    );
    let mut rng = Rng::seeded();
    let attempt = |_| {
        let mut rule = json!({});
        for (field, values) in choices.as_object().unwrap() {
            if !rng.one_in(if field == "action" { 8 } else { 2 }) {
                rule[field] = rng.pick(values.as_array().unwrap());
            }
        }
        file("ScrapeConfig", &json!({"relabelings": [rule]}), ONE_SHARD).ok()
    };
    let files: Vec<_> = (0..cases()).filter_map(attempt).collect();
    assert!(files.len() > cases() / 10);
    assert_promtool_accepts(CONFIG, &files);
}
