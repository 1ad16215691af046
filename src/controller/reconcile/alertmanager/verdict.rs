//! What follows from the replicas' word on the copy.

use super::batches::Batches;
use crate::controller::status::refusal::without_line;
use crate::model::object::Object;
use crate::render::Stack;
use crate::render::alertmanager::bundle::{Bundle, Change};
use crate::render::alertmanager::copy::{ConfigCopy, attempt};

/// What the pods say of the copy.
#[derive(Default)]
pub struct Evidence<'a> {
    pub is_loaded: bool,
    pub refusal: Option<String>,
    /// The refusal is of a pod that started on the copy, so it is surely about this one.
    pub has_crashed: bool,
    /// Some replica may yet load it.
    pub is_awaited: bool,
    /// These crashed on a config, but perhaps not on this one. Only a new pod can tell.
    pub to_restart: Vec<&'a Object>,
}

/// Puts the verdict on what is `in_copy` into `config`, and returns what the copy holds next.
pub fn judge(
    stack: &Stack,
    config: &mut ConfigCopy,
    in_copy: Bundle,
    evidence: &Evidence,
    batches: &mut Batches,
) -> Bundle {
    let good = config.fallback();
    let tried = good.changes_to(&in_copy.platform, &in_copy.parts);
    if evidence.is_loaded && config.last_good.as_ref() != Some(&in_copy) {
        batches.loaded(&tried);
        // The next change waits for a plan that knows of this one.
        return config.last_good.insert(in_copy).clone();
    }
    if in_copy == good && evidence.has_crashed && !evidence.is_loaded && !good.parts.is_empty() {
        // Another image refuses what ran. The parts are tried again, so that only the one at fault stays out.
        return config.last_good.insert(Bundle::plain(good.platform)).clone();
    }
    if let Some(why) = evidence.refusal.as_ref().filter(|_| in_copy != good) {
        let platform = attempt(stack, &in_copy.platform);
        // A line of the merged file means nothing to anyone.
        let why = if in_copy.parts.is_empty() { why } else { without_line(why) }.to_owned();
        match batches.refused(&tried) {
            Some(Change::Platform) if in_copy.platform == config.platform => config.refusal = Some((platform, why)),
            Some(Change::Part(id)) => {
                let refused = in_copy.parts.get(&id).map(|version| ConfigCopy::attempt_of(stack, &platform, version));
                config.refused_parts.extend(refused.map(|attempt| (attempt, why)));
            }
            _ => {}
        }
        return good;
    }
    if evidence.is_awaited {
        return in_copy;
    }
    let has_removals = good.parts.keys().any(|id| !config.parts.contains_key(id));
    match config.with(&batches.next(&config.changes(), has_removals)) {
        next if next == in_copy => in_copy,
        next if in_copy == good => next,
        // A failed reload doesn't say which file it read. So a trial starts only from a config that loads.
        _ => good,
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::render::alertmanager::bundle::Parts;
    use crate::render::alertmanager::bundle::testing::{id, platform, version};
    use crate::render::testing::with_stack;

    fn plain(name: &str) -> Bundle {
        Bundle::plain(platform(name))
    }

    fn parts(namespaces: &[&str]) -> Parts {
        namespaces.iter().map(|namespace| id(namespace, "web")).map(|id| (id.clone(), version(&id, "hook"))).collect()
    }

    fn refused<'a>() -> Evidence<'a> {
        Evidence { refusal: Some("why (line 1)".into()), ..Evidence::default() }
    }

    fn judged(config: &mut ConfigCopy, in_copy: Bundle, evidence: &Evidence) -> Bundle {
        with_stack(json!({}), |stack| judge(stack, config, in_copy, evidence, &mut Batches::default()))
    }

    /// Whether the mounted and the last good files are the `expected` ones, while the user goes from `old` to `new`.
    fn leads_to(in_copy: &str, evidence: Evidence, expected: [&str; 2]) -> bool {
        let mut config =
            ConfigCopy { platform: platform("new"), last_good: Some(plain("old")), ..ConfigCopy::default() };
        [judged(&mut config, plain(in_copy), &evidence), config.fallback()] == expected.map(plain)
    }

    #[test]
    fn a_config_is_good_once_one_replica_loads_it_and_taken_back_once_one_refuses() {
        assert!(leads_to("new", Evidence::default(), ["new", "old"]));
        assert!(leads_to("new", refused(), ["old", "old"]));
        assert!(leads_to("new", Evidence { is_loaded: true, ..refused() }, ["new", "new"]));
    }

    #[test]
    fn a_trial_starts_from_the_last_good_config_and_runs_to_its_verdict() {
        let awaited = || Evidence { is_awaited: true, ..Evidence::default() };
        assert!(leads_to("old", awaited(), ["old", "old"]));
        assert!(leads_to("old", Evidence::default(), ["new", "old"]));
        assert!(leads_to("overtaken", awaited(), ["overtaken", "old"]));
        assert!(leads_to("overtaken", Evidence::default(), ["old", "old"]));
    }

    #[test]
    fn a_part_is_blamed_only_when_it_was_the_one_change() {
        let blamed = |namespaces: &[&str]| {
            let mut config = ConfigCopy { parts: parts(namespaces), ..ConfigCopy::default() };
            let in_copy = config.mounted();
            assert!(judged(&mut config, in_copy, &refused()) == Bundle::default() && config.refusal.is_none());
            Vec::from_iter(config.refused_parts.into_values())
        };
        assert_eq!([blamed(&["shop"]), blamed(&["shop", "bank"])], [vec!["why"], vec![]]);
    }

    #[test]
    fn parts_that_ran_are_taken_out_only_by_a_crash() {
        let good = Bundle::new(platform("old"), parts(&["shop"]));
        let running = ConfigCopy {
            platform: platform("old"),
            parts: parts(&["shop"]),
            last_good: Some(good.clone()),
            ..ConfigCopy::default()
        };
        let next = |evidence| judged(&mut running.clone(), good.clone(), &evidence);
        assert!(next(refused()) == good && next(Evidence { has_crashed: true, ..refused() }) == plain("old"));
    }
}
