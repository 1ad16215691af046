//! What follows from the replicas' word on the copy.

use super::batches::{Batch, Batches};
use crate::controller::status::refusal::without_line;
use crate::model::object::Object;
use crate::render::Stack;
use crate::render::alertmanager::bundle::{Bundle, Change};
use crate::render::alertmanager::copy::{ConfigCopy, attempt};

const TOO_LARGE: &str = "with it, the config and its AlertmanagerConfigs would pass the 1 MiB of a Secret";

/// What the pods say of the copy.
#[derive(Default)]
pub struct Evidence<'a> {
    pub is_loaded: bool,
    pub refusal: Option<String>,
    /// The refusal is of a pod that started on the copy, so it is surely about this one.
    pub has_crashed: bool,
    pub is_serving: bool,
    /// Some replica may yet load it.
    pub is_awaited: bool,
    /// These crashed on a config, but perhaps not on this one. Only a new pod can tell.
    pub to_restart: Vec<&'a Object>,
}

/// A try of the platform's files alone, after a pod has crashed on the last good config.
#[derive(Default, PartialEq)]
enum Probe {
    #[default]
    Untried,
    Running,
    /// So the parts are not at fault.
    Failed,
}

/// What is remembered between verdicts. A restart forgets it, and repeats some trials.
#[derive(Default)]
pub struct Judge {
    batches: Batches,
    /// A refused part's attempt, and why. It is to blame only if the config without it still loads.
    accused: Option<(String, String)>,
    probe: Probe,
}

impl Judge {
    /// Puts the verdict on what is `in_copy` into `config`, and returns what the copy holds next.
    pub fn next(&mut self, stack: &Stack, config: &mut ConfigCopy, in_copy: Bundle, evidence: &Evidence) -> Bundle {
        let good = config.fallback();
        let tried = good.changes_to(&in_copy.platform, &in_copy.parts);
        if evidence.is_loaded {
            self.probe = Probe::Untried;
            if config.last_good.as_ref() != Some(&in_copy) {
                self.batches.loaded(&tried);
                // The next change waits for a plan that knows of this one.
                return config.last_good.insert(in_copy).clone();
            }
        }
        if let Some(why) = evidence.refusal.as_ref().filter(|_| in_copy != good) {
            if self.probe == Probe::Running {
                self.probe = Probe::Failed;
            }
            // A line of the merged file means nothing to anyone.
            let why = if in_copy.parts.is_empty() { why } else { without_line(why) };
            self.accused = self.blame(stack, config, &in_copy, &tried, why);
            return good;
        }
        let has_new_platform = config.platform != good.platform;
        let is_failing = evidence.refusal.is_some() && !evidence.is_loaded;
        if is_failing
            && evidence.has_crashed
            && !good.parts.is_empty()
            && !has_new_platform
            && self.probe == Probe::Untried
        {
            // Another image may refuse a part that ran. If this loads, each is tried again.
            (self.probe, self.accused) = (Probe::Running, None);
            return Bundle::plain(good.platform);
        }
        if evidence.is_awaited || (self.probe == Probe::Running && in_copy != good && !has_new_platform) {
            return in_copy;
        }
        if is_failing {
            // While even the last good config is refused, a refusal would say nothing about a part.
            self.accused = None;
            return if has_new_platform { self.fitting(stack, config, good, true) } else { good };
        }
        if self.accused.is_some() && !has_new_platform {
            config.refused_parts.extend(self.accused.take_if(|_| evidence.is_serving));
            return good;
        }
        self.accused = None;
        match self.fitting(stack, config, good.clone(), false) {
            next if next == in_copy => in_copy,
            next if in_copy == good => next,
            // A failed reload doesn't say which file it read. So a trial starts only from a config that loads.
            _ => good,
        }
    }

    /// The config with the next batch. One that is too large to be written counts as refused.
    fn fitting(&mut self, stack: &Stack, config: &mut ConfigCopy, good: Bundle, is_platform_alone: bool) -> Bundle {
        let has_removals = good.parts.keys().any(|id| !config.parts.contains_key(id));
        let mut changes = config.changes();
        changes.retain(|change| !is_platform_alone || *change == Change::Platform);
        loop {
            let batch = self.batches.next(&changes, has_removals);
            let next = config.with(&batch);
            if next.fits() || next.parts.is_empty() || batch.is_empty() {
                return next;
            }
            let blamed = self.blame(stack, config, &next, &batch, TOO_LARGE);
            config.refused_parts.extend(blamed);
            if batch.len() == 1 {
                return good;
            }
        }
    }

    /// Notes that `refused` failed with these `changes`. Returns the attempt of a part that was the only one, and why.
    fn blame(
        &mut self,
        stack: &Stack,
        config: &mut ConfigCopy,
        refused: &Bundle,
        changes: &Batch,
        why: &str,
    ) -> Option<(String, String)> {
        let platform = attempt(stack, &refused.platform);
        match self.batches.refused(changes)? {
            Change::Part(id) => {
                Some((ConfigCopy::attempt_of(stack, &platform, &id, refused.parts.get(&id)?), why.into()))
            }
            Change::Platform => {
                if refused.platform == config.platform {
                    config.refusal = Some((platform, why.into()));
                }
                None
            }
        }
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

    fn loaded<'a>() -> Evidence<'a> {
        Evidence { is_loaded: true, is_serving: true, ..Evidence::default() }
    }

    fn refused<'a>() -> Evidence<'a> {
        Evidence { refusal: Some("why (line 1)".into()), is_serving: true, ..Evidence::default() }
    }

    fn crashed<'a>() -> Evidence<'a> {
        Evidence { has_crashed: true, is_serving: false, ..refused() }
    }

    /// What the copy holds after each piece of evidence in turn.
    fn follow(config: &mut ConfigCopy, mut in_copy: Bundle, course: &[Evidence]) -> Bundle {
        let mut judge = Judge::default();
        for evidence in course {
            in_copy = with_stack(json!({}), |stack| judge.next(stack, config, in_copy, evidence));
        }
        in_copy
    }

    /// Whether the mounted and the last good files are the `expected` ones, while the user goes from `old` to `new`.
    fn leads_to(in_copy: &str, evidence: Evidence, expected: [&str; 2]) -> bool {
        let mut config =
            ConfigCopy { platform: platform("new"), last_good: Some(plain("old")), ..ConfigCopy::default() };
        [follow(&mut config, plain(in_copy), &[evidence]), config.fallback()] == expected.map(plain)
    }

    /// The platform `old` runs with the parts of `running`, and those of `wanted` should.
    fn teams(running: &[&str], wanted: &[&str]) -> (ConfigCopy, Bundle) {
        let good = Bundle::new(platform("old"), parts(running));
        let config = ConfigCopy { platform: platform("old"), parts: parts(wanted), ..ConfigCopy::default() };
        (ConfigCopy { last_good: Some(good.clone()), ..config }, good)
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
        assert!(leads_to("old", crashed(), ["new", "old"]));
        assert!(leads_to("overtaken", awaited(), ["overtaken", "old"]));
        assert!(leads_to("overtaken", Evidence::default(), ["old", "old"]));
    }

    #[test]
    fn a_part_is_blamed_only_when_it_was_the_one_change_and_the_config_loads_without_it() {
        let blamed = |wanted: &[&str], afterwards: Evidence| {
            let (mut config, good) = teams(&[], wanted);
            follow(&mut config, good, &[loaded(), refused(), afterwards]);
            assert!(config.refusal.is_none());
            Vec::from_iter(config.refused_parts.into_values())
        };
        assert_eq!(blamed(&["shop"], loaded()), ["why"]);
        assert!(blamed(&["shop", "bank"], loaded()).is_empty() && blamed(&["shop"], refused()).is_empty());
    }

    #[test]
    fn parts_that_ran_are_given_up_only_once_the_platform_has_started_without_them() {
        let after = |course: &[Evidence]| {
            let (mut config, good) = teams(&["shop"], &["shop"]);
            [follow(&mut config, good, course), config.fallback()].map(|bundle| bundle.parts.len())
        };
        assert_eq!(after(&[refused(), refused()]), [1, 1]);
        assert_eq!(after(&[crashed(), Evidence::default()]), [0, 1]);
        assert_eq!(after(&[crashed(), crashed(), crashed(), Evidence::default(), loaded()]), [1, 1]);
        assert_eq!(after(&[crashed(), loaded(), loaded()]), [1, 0]);
    }

    #[test]
    fn a_part_that_cant_be_written_holds_no_other_back() {
        let (mut config, _) = teams(&[], &["shop"]);
        config.parts.insert(id("bank", "web"), version(&id("bank", "web"), &"a".repeat(30_000)));
        config.platform.insert("large.tmpl".into(), vec![b' '; 1000 << 10]);
        config.last_good = Some(Bundle::plain(config.platform.clone()));
        let in_copy = config.fallback();
        follow(&mut config, in_copy, &[loaded(), loaded(), loaded()]);
        assert!(config.fallback().parts == parts(&["shop"]) && config.refused_parts.values().eq([TOO_LARGE]));
    }
}
