//! Our copy of the user's config, and the last one that loaded.

use serde_json::json;

use crate::model::component::{Component, Program};
use crate::model::object::{Object, encode_data};
use crate::model::workload::secrets_directory;
use crate::model::{Data, kinds};
use crate::render::stack::Stack;

pub const MAIN_FILE: &str = "alertmanager.yaml";
/// The Secret that the pods mount, and the one that keeps the last config that loaded.
pub const COPY: &str = "alertmanager-mounted";
pub const LAST_GOOD: &str = "alertmanager-last-good";
/// On both Secrets: the `digest` of their files.
pub const DIGEST: &str = "narthex.dev/digest";
/// On the copy: the `ConfigCopy::attempt` that Alertmanager refused, and why.
pub const REFUSED: &str = "narthex.dev/refused";
pub const REFUSAL: &str = "narthex.dev/refusal";

const NO_RECEIVERS: &str = "route: {receiver: nobody}\nreceivers: [{name: nobody}]\n";

/// Where the spec mounts Secrets and volumes in Alertmanager's container.
pub fn own_mounts(stack: &Stack) -> Vec<String> {
    let (name, settings) = (Component::Alertmanager.name(), &stack.spec.alerting);
    let of_secrets = settings.secrets.iter().map(|secret| format!("{}/{secret}", secrets_directory(name)));
    of_secrets.chain(settings.workload().mount_paths(name)).collect()
}

/// Which files the pods get.
#[derive(Clone)]
pub struct ConfigCopy {
    pub wanted: Data,
    pub last_good: Option<Data>,
    /// Why Alertmanager refused `wanted`.
    pub refusal: Option<String>,
    /// `wanted` has to wait for its turn.
    pub held_back: bool,
}

impl Default for ConfigCopy {
    fn default() -> Self {
        let wanted = Data::from([(MAIN_FILE.to_owned(), NO_RECEIVERS.into())]);
        Self { wanted, last_good: None, refusal: None, held_back: false }
    }
}

impl ConfigCopy {
    /// Alertmanager reports the hash of its main file alone, so a comment there stands for the other files.
    pub fn want(&mut self, stack: &Stack, files: &Data) {
        self.wanted = files.clone();
        if files.len() > 1
            && let Some(main) = self.wanted.get_mut(MAIN_FILE)
        {
            let gap = if main.ends_with(b"\n") { "" } else { "\n" };
            main.extend(format!("{gap}# {}\n", digest(stack, files)).bytes());
        }
    }

    pub fn fallback(&self) -> Data {
        self.last_good.clone().unwrap_or_else(|| Self::default().wanted)
    }

    pub fn mounted(&self) -> Data {
        if self.refusal.is_some() || self.held_back { self.fallback() } else { self.wanted.clone() }
    }

    /// Names the wanted files together with the image and the mounts, because others may make them acceptable.
    pub fn attempt(&self, stack: &Stack) -> String {
        stack.salted_hash(
            digest(stack, &self.wanted) + &stack.image(Program::Alertmanager) + &own_mounts(stack).concat(),
        )
    }

    pub fn secrets(&self, stack: &Stack) -> Vec<Object> {
        let secret = |suffix, files: &Data| {
            let body = json!({"type": "Opaque", "data": encode_data(files)});
            stack
                .object(kinds::SECRET, Component::Alertmanager, suffix, body)
                .with_annotation(DIGEST, &digest(stack, files))
        };
        let mut copy = secret(COPY, &self.mounted());
        if let Some(refusal) = &self.refusal {
            copy = copy.with_annotation(REFUSED, &self.attempt(stack)).with_annotation(REFUSAL, refusal);
        }
        self.last_good.iter().map(|files| secret(LAST_GOOD, files)).chain([copy]).collect()
    }
}

pub fn digest(stack: &Stack, files: &Data) -> String {
    stack.salted_hash(encode_data(files).to_string())
}
