//! Where pods run, and as whom. The operator's resources and a plain pod spell these alike.

use serde_json::{Value, json};

use super::draft::{Reading, Rule, Table};
use super::manifest::{Manifest, selector, users_own};
use super::old_stack::{OldStack, SHARD_LABEL, pod_labels};
use super::report::Verdict;
use crate::model::component::{Component, Program};
use crate::model::environment::split_tag;
use crate::model::object::{items, text};
use crate::model::{StringMap, labels};
use crate::syntax::version::Version;

const FIELDS: Table = &[
    ("nodeSelector tolerations priorityClassName", Rule::Same),
    ("dnsConfig dnsPolicy hostAliases schedulerName runtimeClassName enableServiceLinks", Rule::Pod),
    ("terminationGracePeriodSeconds shareProcessNamespace", Rule::Pod),
];

pub fn carry(old: &OldStack, program: &Manifest, pod: &mut Reading) {
    pod.skip_defaults(&json!({
        "nodeSelector": {"kubernetes.io/os": "linux"}, "dnsPolicy": "ClusterFirst", "schedulerName": "default-scheduler",
        "hostUsers": true, "terminationGracePeriodSeconds": 30,
    }));
    pod.apply(FIELDS);
    if pod.peek("hostUsers") == false {
        pod.settle("hostUsers", Verdict::Carried, pod.own("podTemplate.spec.hostUsers"));
        pod.patch_pod(&json!({"hostUsers": false}));
    }
    if let Some(secrets) = pod.take("imagePullSecrets", Value::is_array, "imagePullSecrets") {
        items(&secrets).iter().for_each(|secret| pod.draft.push("imagePullSecrets", &secret["name"]));
    }
    let (theirs, ours) = (pod_labels(pod.component, program), pod.draft.id.labels(pod.component.name()));
    for field in ["affinity", "topologySpreadConstraints"] {
        let target = pod.own(&format!("podTemplate.spec.{field}"));
        if let Some(mut rules) = pod.take(field, |_| true, &target) {
            select_our_pods(&mut rules, &theirs, &ours);
            pod.draft.set(&target, rules);
        }
    }
    account(old, program, pod);
}

/// A rule that spreads the old pods must spread the new ones.
fn select_our_pods(rule: &mut Value, theirs: &StringMap, ours: &StringMap) {
    let own =
        json!({"matchLabels": {labels::COMPONENT: ours[labels::COMPONENT], labels::INSTANCE: ours[labels::INSTANCE]}});
    match rule {
        Value::Array(rules) => rules.iter_mut().for_each(|rule| select_our_pods(rule, theirs, ours)),
        Value::Object(fields) => {
            let added = fields.remove("additionalLabelSelectors");
            let written = fields.get("labelSelector").cloned().unwrap_or_default();
            let misses_ours = selector(&written).is_some_and(|found| found.matches(theirs) && !found.matches(ours));
            if misses_ours || added.is_some() {
                fields.insert("labelSelector".into(), own);
                if added.is_some_and(|added| added == "OnShard") || written.to_string().contains(SHARD_LABEL) {
                    fields.insert("matchLabelKeys".into(), json!([labels::SHARD]));
                }
            }
            fields.values_mut().for_each(|rule| select_our_pods(rule, theirs, ours));
        }
        _ => {}
    }
}

fn account(old: &OldStack, program: &Manifest, pod: &mut Reading) {
    const FIELD: &str = "serviceAccountName";
    let name = text(pod.peek(FIELD)).to_owned();
    pod.not_needed("serviceAccount", "it repeats serviceAccountName");
    let target = pod.own("serviceAccountAnnotations");
    let Some(account) = old.inventory.get("ServiceAccount", program.namespace(), &name) else {
        let advice =
            format!("Narthex makes its own. The input lacks this one, so put its annotations, if any, into {target}");
        return pod.not_carried(FIELD, &advice);
    };
    pod.not_needed(FIELD, "Narthex makes its own ServiceAccounts, with the rights that they need");
    for secret in items(&account.0["imagePullSecrets"]) {
        pod.draft.push("imagePullSecrets", &secret["name"]);
        pod.draft.report.add(account, "imagePullSecrets", Verdict::Carried, "imagePullSecrets");
    }
    let annotations = users_own(&account.0["metadata"]["annotations"]);
    if !annotations.is_empty() {
        pod.draft.set(&target, annotations);
        pod.draft.report.add(account, "metadata.annotations", Verdict::Carried, target);
        let ours = pod.draft.id.child_name(pod.component.name());
        pod.warn(format!("a cloud role that trusts the ServiceAccount {name} must trust {ours} too"));
    }
}

/// Without the labels by which the old Services find their pods, or they would lead to ours too.
pub fn metadata(reading: &mut Reading, field: &str) {
    reading.inside(field, |metadata| {
        for part in ["labels", "annotations"] {
            let mut own = users_own(metadata.peek(part));
            own.retain(|key, _| !key.starts_with("app.kubernetes.io/") && !["app", "jobLabel"].contains(&key.as_str()));
            let target = metadata.own(part);
            if own.is_empty() && metadata.peek(part).is_object() {
                metadata.not_needed(part, "they only name the old release");
            } else if metadata.take(part, Value::is_object, &target).is_some() {
                metadata.draft.set(&target, own);
            }
        }
        metadata.apply(&[("name creationTimestamp", Rule::NotNeeded("a pod takes its name from its workload"))]);
    });
}

/// The old user is kept, so that the files on the volumes stay its own.
pub fn security_context(pod: &mut Reading) {
    let ours = json!({
        "runAsNonRoot": true, "runAsUser": 65534, "runAsGroup": 65534, "fsGroup": 65534,
        "fsGroupChangePolicy": "OnRootMismatch", "seccompProfile": {"type": "RuntimeDefault"},
    });
    let Some(mut context) = pod.peek("securityContext").as_object().cloned() else { return };
    context.retain(|field, value| ours[field] != *value && !value.is_null());
    if context.get("runAsUser").is_some_and(|user| user == 0) {
        context.insert("runAsNonRoot".into(), json!(false));
    }
    pod.skip_if("securityContext", |_| context.is_empty());
    let target = pod.own("podTemplate.spec.securityContext");
    if pod.take("securityContext", Value::is_object, &target).is_some() {
        pod.draft.set(&target, context);
    }
}

/// The version is kept, because a downgrade may not read what is on the volumes.
pub fn image(reading: &mut Reading, program: Program, container: &str) {
    let Some(section) = program.facts().section else { return };
    let (target, default) = (format!("{}.version", section.path), split_tag(program.facts().default_image));
    let [image, version, tag, base] =
        ["image", "version", "tag", "baseImage"].map(|it| text(reading.peek(it)).to_owned());
    let (repository, image_tag) = split_tag(&image);
    let running = [image_tag, &tag, &version].into_iter().find(|tag| Version::parse(tag).is_ok());
    for field in ["image", "version", "tag"] {
        if running.is_some() {
            reading.take(field, Value::is_string, &target);
        }
        reading.not_carried(field, &format!("it names no version; set {target}"));
    }
    if let Some(running) = running.filter(|tag| tag.trim_start_matches('v') != default.1.trim_start_matches('v')) {
        reading.draft.set(&target, running);
    }
    if image.contains('@') {
        reading.note(
            "image's digest",
            Verdict::NotCarried,
            format!("pin it with the server's --image {}=", program.name()),
        );
    }
    let is_usual =
        |repository: &str| repository.is_empty() || default.0.ends_with(repository.trim_start_matches("docker.io/"));
    let is_supported = running.and_then(|tag| Version::parse(tag).ok()).is_some_and(|it| it >= section.oldest_version);
    let advice = format!("give the server --image {}=IMAGE, or --registry", program.name());
    if !is_usual(repository) && is_supported && program != Program::Thanos {
        reading.note("image's repository", Verdict::Carried, reading.own("podTemplate.spec.containers"));
        reading.patch_container(container, "image", json!(image.split('@').next()));
    } else if !is_usual(repository) {
        reading.note("image's repository", Verdict::NotCarried, &advice);
    }
    reading.skip_if("baseImage", |_| is_usual(&base));
    ["baseImage", "sha"].into_iter().for_each(|field| reading.not_carried(field, &advice));
    reading.skip_defaults(&json!({"imagePullPolicy": "IfNotPresent"}));
    if let Some(policy) = reading.take("imagePullPolicy", Value::is_string, &reading.own("podTemplate.spec.containers"))
    {
        reading.patch_container(container, "imagePullPolicy", policy);
    }
}

pub fn program_of(component: Component) -> Program {
    component.facts().program.unwrap_or(Program::Prometheus)
}

pub fn warn_of_shared_claim(volume: &Value, pod: &mut Reading) {
    if let Some(claim) = volume["persistentVolumeClaim"]["claimName"].as_str() {
        pod.warn(format!(
            "while side by side, the old pods and the new both mount the claim {claim}. If one writes it, add it to \
             the podTemplate only at the switch"
        ));
    }
}
