//! The old claims, and the settings that keep their data whole.

use serde_json::{Value, json};

use super::draft::{Draft, Reading, Rule};
use super::manifest::Manifest;
use crate::model::component::Component;
use crate::model::object::text;
use crate::model::spec::Spec;
use crate::render::{shard_suffix, size_limit};
use crate::syntax::{duration, size};

/// More than the validator takes, which then says so.
const MOST_PODS: u64 = 65;
const FULLEST_PERCENT: u64 = 95;

pub fn template_name(component: Component, program: &Manifest) -> String {
    match text(&program.spec()["storage"]["volumeClaimTemplate"]["metadata"]["name"]) {
        "" if component == Component::ThanosRuler => format!("thanos-ruler-{}-data", program.name()),
        "" => format!("{}-{}-db", component.name(), program.name()),
        name => name.to_owned(),
    }
}

pub fn count(program: &Manifest, field: &str) -> u64 {
    program.spec()[field].as_u64().unwrap_or(1).clamp(1, MOST_PODS)
}

/// Each pod's name here, without the cluster's, and under the operator.
pub fn pods(component: Component, program: &Manifest) -> Vec<(String, String)> {
    let mut pods = Vec::new();
    for shard in 0..count(program, "shards") as u32 {
        let ours = if component == Component::Prometheus { shard_suffix(shard) } else { component.name().to_owned() };
        let theirs = ours.replacen(component.name(), &format!("{}-{}", component.name(), program.name()), 1);
        pods.extend(
            (0..count(program, "replicas")).map(|index| (format!("{ours}-{index}"), format!("{theirs}-{index}"))),
        );
    }
    pods
}

/// Of a Prometheus or an Alertmanager. `section` has the fields of its volumes.
pub fn carry(program: &Manifest, section: &str, spec: &mut Reading) {
    let (component, storage) = (spec.component, &program.spec()["storage"]);
    let at = |field: &str| format!("{section}.{field}");
    let is_kept =
        storage["volumeClaimTemplate"].is_object() && storage["emptyDir"].is_null() && storage["ephemeral"].is_null();
    if is_kept {
        for (ours, theirs) in pods(component, program) {
            take_over(spec.draft, &ours, &format!("{}-{theirs}", template_name(component, program)));
        }
        if storage["disableMountSubPath"] != true {
            spec.draft.set(&at("subPath"), format!("{}-db", component.name()));
        }
    } else if component == Component::Prometheus {
        spec.warn(format!(
            "{program} keeps no volume, so its samples can't be taken over. Run side by side for as long as you need \
             the history. Narthex gives each pod a claim"
        ));
    } else {
        spec.warn(format!(
            "{program} keeps no volume, so its silences can't be taken over. Move them with `amtool silence query -o \
             json` and `amtool silence import` after the switch. Narthex gives each pod a claim"
        ));
    }
    spec.inside("storage", |storage| {
        storage.take("disableMountSubPath", Value::is_boolean, &at("subPath"));
        sources(storage, section, is_kept);
    });
}

/// The three ways to ask for a volume. `uses_claims` is whether the last one is in force.
pub fn sources(storage: &mut Reading, section: &str, uses_claims: bool) {
    storage.inside("emptyDir", |directory| {
        directory.carry("sizeLimit", &format!("{section}.volumeSize"));
        directory.not_carried("medium", "Narthex keeps the data on a claim");
    });
    storage.inside("ephemeral", |ephemeral| claim_template(ephemeral, section));
    if uses_claims {
        claim_template(storage, section);
    }
    storage.not_needed("volumeClaimTemplate", "the operator prefers emptyDir and ephemeral to it");
}

pub fn take_over(draft: &mut Draft, pod: &str, claim: &str) {
    draft.set(&format!("takeover.claims.{pod}"), claim);
}

fn claim_template(parent: &mut Reading, section: &str) {
    parent.inside("volumeClaimTemplate", |template| {
        template.apply(&[("apiVersion kind status", Rule::NotNeeded("it doesn't shape the claim"))]);
        template.inside("metadata", |metadata| {
            metadata.take("name", Value::is_string, "takeover.claims");
            metadata.not_needed("creationTimestamp", "it doesn't shape the claim");
            metadata.give_up("Narthex's claims have only its own; add yours to each with kubectl");
        });
        template.inside("spec", |claim| claim_spec(claim, section));
    });
}

pub fn claim_spec(claim: &mut Reading, section: &str) {
    claim.skip_defaults(&json!({"accessModes": ["ReadWriteOnce"], "volumeMode": "Filesystem"}));
    claim.carry("storageClassName", &format!("{section}.storageClass"));
    claim.inside("resources", |resources| {
        resources.inside("requests", |requests| requests.carry("storage", &format!("{section}.volumeSize")));
        resources.not_needed("limits", "Kubernetes doesn't hold a volume to it");
    });
    claim.not_needed("volumeName", "a volume that is taken over stays the same");
    claim.give_up("a volume that is taken over stays as it is. For a new replica, make the claim yourself beforehand");
}

/// A value that the validator would refuse becomes the nearest that it takes. Without one, the default would apply.
pub fn fit_retention(draft: &mut Draft) {
    let kept = size::prometheus_bytes(text(draft.get("prometheus.retentionSize"))).unwrap_or_default();
    let needed = (kept / 4).saturating_mul(5).div_ceil(1 << 30);
    // A pod that had the node's disk needs a claim that holds what it may keep.
    if draft.get("storage.volumeSize").is_null() && needed << 30 > Spec::default().storage.volume_bytes() {
        draft.set("storage.volumeSize", format!("{needed}Gi"));
    }
    if let Some(volume) =
        size::quantity_bytes(text(draft.get("storage.volumeSize"))).ok().filter(|volume| kept >= *volume)
    {
        let fitting = format!("{}MB", (volume >> 20) * FULLEST_PERCENT / 100);
        draft.report.warn(format!(
            "Narthex's retention is shorter: retentionSize must be less than the volume, so it is {fitting}"
        ));
        draft.set("prometheus.retentionSize", fitting);
    }
    let shortest = if draft.get("storage.objstoreSecret").is_null() { 2 } else { 6 };
    let period = duration::parse_lenient(text(draft.get("prometheus.retention"))).unwrap_or_default();
    if !period.is_zero() && period.as_secs() < shortest * 3600 {
        draft.report.warn(format!("prometheus.retention is raised to {shortest}h, the shortest that Narthex takes"));
        draft.set("prometheus.retention", format!("{shortest}h"));
    }
}

pub fn warn_of_size_limit(spec: &Spec, draft: &mut Draft) {
    if Component::Prometheus.takes_over_volumes(spec) && spec.prometheus.retention_size.is_empty() {
        let limit = size_limit(spec, spec.storage.volume_bytes()) >> 20;
        draft.report.warn(format!(
            "Narthex's retention is shorter by size: it keeps samples to 80% of a volume, {limit} MiB, and deletes the \
             oldest past that. `narthex compare` says whether more is there; then set prometheus.retentionSize"
        ));
    }
}
