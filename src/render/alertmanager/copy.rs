//! Our copy of the user's config, and the last one that loaded.

use std::collections::BTreeSet;

use md5::{Digest, Md5};
use serde_json::json;

use super::MAIN_FILE;
use super::bundle::{Bundle, Change, Parts, Version, main_file};
use crate::model::component::{Component, Program};
use crate::model::object::{Object, encode_data};
use crate::model::workload::secrets_directory;
use crate::model::{Data, StringMap, kinds};
use crate::monitors::MonitorId;
use crate::render::stack::Stack;

/// The Secret that the pods mount, and the one that keeps the last config that loaded.
pub const COPY: &str = "alertmanager-mounted";
pub const LAST_GOOD: &str = "alertmanager-last-good";
/// On both Secrets: the `digest` of their files.
pub const DIGEST: &str = "narthex.dev/digest";
/// On the copy: the `attempt` of the platform's files that Alertmanager refused, and why.
pub const REFUSED: &str = "narthex.dev/refused";
pub const REFUSAL: &str = "narthex.dev/refusal";
/// On the copy: a JSON map from each `ConfigCopy::attempt_of` that Alertmanager refused to why.
pub const REFUSED_PARTS: &str = "narthex.dev/refused-parts";
/// On both Secrets and the StatefulSet. The first release, which ignored AlertmanagerConfigs, made them without.
pub const MERGES_BY_DEFAULT: &str = "narthex.dev/merges-by-default";
/// So many fit in an object's annotations.
const MOST_REFUSED_PARTS: usize = 1000;

/// Where the spec mounts Secrets and volumes in Alertmanager's container.
pub fn own_mounts(stack: &Stack) -> Vec<String> {
    let (name, settings) = (Component::Alertmanager.name(), &stack.spec.alerting);
    let of_secrets = settings.secrets.iter().map(|secret| format!("{}/{secret}", secrets_directory(name)));
    of_secrets.chain(settings.workload().mount_paths(name)).collect()
}

/// Which files the pods get.
#[derive(Clone)]
pub struct ConfigCopy {
    /// The platform's files and the parts that should run. What Alertmanager has refused is not among them.
    pub platform: Data,
    pub parts: Parts,
    pub last_good: Option<Bundle>,
    /// What the copy holds now, if that is known.
    pub in_copy: Option<Bundle>,
    /// What it is to hold, where that is not all that should run.
    pub next: Option<Bundle>,
    /// The `attempt` of the platform's files that Alertmanager refused, and why.
    pub refusal: Option<(String, String)>,
    pub refused_parts: StringMap,
    pub merges_by_default: bool,
}

impl Default for ConfigCopy {
    fn default() -> Self {
        Self {
            platform: Bundle::default().platform,
            parts: Parts::new(),
            last_good: None,
            in_copy: None,
            next: None,
            refusal: None,
            refused_parts: StringMap::new(),
            merges_by_default: true,
        }
    }
}

impl ConfigCopy {
    pub fn fallback(&self) -> Bundle {
        self.last_good.clone().unwrap_or_default()
    }

    /// What should run, and has not been seen to load.
    pub fn changes(&self) -> BTreeSet<Change> {
        self.fallback().changes_to(&self.platform, &self.parts)
    }

    pub fn with(&self, changes: &BTreeSet<Change>) -> Bundle {
        self.fallback().with(changes, &self.platform, &self.parts)
    }

    pub fn mounted(&self) -> Bundle {
        self.next.clone().unwrap_or_else(|| self.with(&self.changes()))
    }

    /// Names a part together with all that may make it acceptable. It starts with the namespace and a slash.
    pub fn attempt_of(stack: &Stack, platform_attempt: &str, id: &MonitorId, version: &Version) -> String {
        format!("{}/{}", id.namespace, stack.salted_hash(json!([platform_attempt, version.part]).to_string()))
    }

    pub fn secrets(&self, stack: &Stack) -> Vec<Object> {
        let secret = |suffix, bundle: &Bundle| {
            let body = json!({"type": "Opaque", "data": encode_data(bundle.files())});
            let secret = stack.object(kinds::SECRET, Component::Alertmanager, suffix, body);
            self.marked(secret.with_annotation(DIGEST, &digest(stack, bundle.files())))
        };
        let mut copy = secret(COPY, &self.mounted());
        if let Some((attempt, why)) = &self.refusal {
            copy = copy.with_annotation(REFUSED, attempt).with_annotation(REFUSAL, why);
        }
        if !self.refused_parts.is_empty() {
            let kept = self.refused_parts.iter().take(MOST_REFUSED_PARTS).map(|(attempt, why)| (attempt, why.as_str()));
            copy = copy.with_annotation(REFUSED_PARTS, &serde_json::Value::from_iter(kept).to_string());
        }
        self.last_good.iter().map(|bundle| secret(LAST_GOOD, bundle)).chain([copy]).collect()
    }

    pub(super) fn marked(&self, object: Object) -> Object {
        if self.merges_by_default { object.with_annotation(MERGES_BY_DEFAULT, "true") } else { object }
    }
}

/// Alertmanager reports the hash of its main file alone, so a comment there stands for the other files.
pub fn sealed(stack: &Stack, files: &Data) -> Data {
    let mut sealed = files.clone();
    if files.len() > 1
        && let Some(main) = sealed.get_mut(MAIN_FILE)
    {
        let gap = if main.ends_with(b"\n") { "" } else { "\n" };
        main.extend(format!("{gap}# {}\n", digest(stack, files)).bytes());
    }
    sealed
}

/// Names the platform's files together with the image and the mounts, because others may make them acceptable.
pub fn attempt(stack: &Stack, platform: &Data) -> String {
    stack.salted_hash(digest(stack, platform) + &stack.image(Program::Alertmanager) + &own_mounts(stack).concat())
}

pub fn digest(stack: &Stack, files: &Data) -> String {
    stack.salted_hash(encode_data(files).to_string())
}

/// The value of `alertmanager_config_hash`: the first six bytes of the main file's MD5, little-endian.
pub fn config_hash(bundle: &Bundle) -> f64 {
    let digest = Md5::digest(main_file(bundle.files()));
    digest.iter().take(6).rev().fold(0.0, |hash, byte| hash * 256.0 + f64::from(*byte))
}

/// Whether a replica with these metrics runs the config that has this hash.
pub fn has_loaded(metrics: &str, hash: f64) -> bool {
    let gauge = |name: &str| metrics.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(' ')?.parse().ok());
    gauge("alertmanager_config_hash") == Some(hash) && gauge("alertmanager_config_last_reload_successful") == Some(1.0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn loaded_takes_both_the_hash_and_a_reload_that_succeeded() {
        let is_loaded = |hash: &str, succeeded: u8| {
            let metrics =
                format!("alertmanager_config_hash {hash}\nalertmanager_config_last_reload_successful {succeeded}\n");
            has_loaded(&metrics, 1500.0)
        };
        assert!(is_loaded("1.5e+03", 1) && !is_loaded("1.5e+03", 0) && !is_loaded("7", 1));
    }
}
