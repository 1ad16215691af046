//! Reads the user's Alertmanager config and the teams' AlertmanagerConfigs, and finds what should run of them.

mod room;
mod stored;
mod teams;

use std::sync::Arc;

use self::teams::Teams;
use super::draft::{Draft, Routed};
use super::ignored;
use crate::k8s::Result;
use crate::mirror::Mirror;
use crate::mirror::alertmanager_configs::AlertmanagerConfig;
use crate::mirror::namespaces::NamespaceGuards;
use crate::model::component::Component;
use crate::model::kinds;
use crate::model::status::Problem;
use crate::model::workload::secrets_directory;
use crate::monitors::routing::Platform;
use crate::monitors::{Candidate, MonitorReport, MonitorState, Policy, Unselected, is_within, select};
use crate::render::Stack;
use crate::render::alertmanager::bundle::{Bundle, main_file};
use crate::render::alertmanager::copy::{ConfigCopy, own_mounts, sealed};
use crate::render::alertmanager::{CONFIG_DIRECTORY, MAIN_FILE, files};

const NAME: &str = Component::Alertmanager.name();
pub const UNLISTED: &str = "AlertmanagerConfigs can't be listed";

/// The part of a plan that is about Alertmanager's config.
pub async fn alone(mirror: &Mirror, stack: &Stack<'_>) -> Result<Draft> {
    let mut draft = Draft::default();
    gather(mirror, stack, &mut draft).await.map(|()| draft)
}

/// Like [`alone`], but it also names the AlertmanagerConfigs of a cluster that has no use for them.
pub async fn survey(mirror: &Mirror, stack: &Stack<'_>) -> Result<Draft> {
    let runs = Component::Alertmanager.runs(stack.spec);
    let mut draft = if runs { alone(mirror, stack).await? } else { Draft::default() };
    if !runs || stack.spec.alerting.alertmanager_configs.enabled == Some(false) {
        let why = if runs { Unselected::SwitchedOff } else { Unselected::NoAlertmanager };
        let objects = mirror.alertmanager_configs(&mut draft.guards.watches).await;
        draft.routing = objects.map(|objects| objects.iter().map(|object| unselected(object, why)).collect());
    }
    Ok(draft)
}

pub(super) async fn gather(mirror: &Mirror, stack: &Stack<'_>, draft: &mut Draft) -> Result<()> {
    let mut config = ConfigCopy::default();
    let (namespace, name) = (&stack.id.namespace, &stack.spec.alerting.config_secret);
    let (mounts, mut lack) = (mounts(mirror, stack, draft).await?, None);
    if !name.is_empty() {
        match mirror.references.secret(namespace, name, &mut draft.guards.references).await? {
            Some(data) if data.contains_key(MAIN_FILE) => {
                config.platform = sealed(stack, &files::relocated(&data));
                draft.problems.extend(files::missing(&data, &mounts).into_iter().map(|missing| {
                    let problem = if missing.is_certain { Problem::stalled } else { Problem::notice };
                    problem(
                        NAME,
                        "FileMissing",
                        format!("{MAIN_FILE} of Secret {namespace}/{name}: {}", missing.message),
                    )
                }));
            }
            Some(_) => lack = Some(format!("has no key {MAIN_FILE}")),
            None => lack = Some("does not exist".to_owned()),
        }
    }
    stored::read(mirror, stack, &mut config, &mut draft.guards.references).await?;
    let unusable = lack.map(|lack| ("ConfigMissing", lack)).or_else(|| Some(("ConfigRefused", unmergeable(&config)?)));
    if let Some((reason, why)) = &unusable {
        let message = format!("alerting.configSecret: Secret {namespace}/{name} {why}. {}", meanwhile(&config));
        draft.problems.push(Problem::stalled(NAME, reason, message));
    }
    // Pods that lack a mount would refuse a config that reads from it. They are being replaced.
    if unusable.is_some() || config.refusal.is_some() || pods_lack_a_mount(mirror, stack) {
        config.platform = config.fallback().platform;
    }
    gather_parts(mirror, stack, mounts, &mut config, draft).await;
    draft.inputs.alertmanager = config;
    Ok(())
}

/// Why the platform's files can't take the parts that run. Trying them alone would take those out.
fn unmergeable(config: &ConfigCopy) -> Option<String> {
    config.last_good.as_ref().filter(|good| !good.parts.is_empty() && good.platform != config.platform)?;
    let why = Platform::read(main_file(&config.platform)).err()?;
    Some(format!("has an {MAIN_FILE} that can't be merged with the AlertmanagerConfigs: {why}"))
}

async fn gather_parts(
    mirror: &Mirror,
    stack: &Stack<'_>,
    mounts: Vec<String>,
    config: &mut ConfigCopy,
    draft: &mut Draft,
) {
    let switch = stack.spec.alerting.alertmanager_configs.enabled;
    let is_on = switch.unwrap_or(config.merges_by_default);
    if switch == Some(false) {
        config.refused_parts.clear();
        return;
    }
    let Some(objects) = mirror.alertmanager_configs(&mut draft.guards.watches).await else {
        draft.routing = None;
        if is_on {
            config.parts = config.fallback().parts;
            let message = format!("{UNLISTED}, so their changes are not seen. Narthex's log says why");
            draft.problems.push(Problem::notice(NAME, "WatchFailing", message));
        }
        return;
    };
    let (mut selected, mut reports) = (Vec::new(), Vec::new());
    for object in objects {
        let selection = selects(mirror, stack, &object, &mut draft.guards.namespaces);
        match selection.and(if is_on { Ok(()) } else { Err(Unselected::SwitchedOff) }) {
            Ok(()) => selected.push(object),
            Err(why) => reports.push(unselected(&object, why)),
        }
    }
    let waiting = reports.iter().map(|routed| &routed.report);
    let waiting = waiting.filter(|report| report.state == MonitorState::NotSelected(Unselected::SwitchedOff));
    let waiting = Vec::from_iter(waiting.map(|report| format!("{}/{}", report.id.namespace, report.id.name)));
    let advice = "Loading them notifies people, so set alerting.alertmanagerConfigs.enabled to true or false";
    draft.problems.extend(ignored::notice(Component::Alertmanager, "AlertmanagerConfig", &waiting, advice));
    if selected.is_empty() {
        config.refused_parts.clear();
    } else {
        let mut policy = Policy::of_alertmanager(&stack.id.namespace, stack.spec, stack.environment);
        policy.surroundings.foreign_mounts = mounts;
        policy
            .surroundings
            .foreign_mounts
            .extend(config.platform.keys().map(|key| format!("{CONFIG_DIRECTORY}/{key}")));
        reports.extend(
            Teams::new(mirror, stack, policy, config, &mut draft.guards.references).settle(selected, config).await,
        );
    }
    reports.sort_by(|a, b| a.report.id.cmp(&b.report.id));
    draft.routing = Some(reports);
}

fn selects(
    mirror: &Mirror,
    stack: &Stack,
    object: &AlertmanagerConfig,
    guards: &mut NamespaceGuards,
) -> std::result::Result<(), Unselected> {
    let namespace = &object.id.namespace;
    let namespace_labels = guards.labels(&mirror.catalog, namespace);
    let candidate = Candidate {
        kind: object.id.kind,
        namespace,
        name: &object.id.name,
        namespace_labels: namespace_labels.as_deref(),
        labels: &object.labels,
    };
    select(stack.id, stack.spec, &candidate)
}

fn unselected(object: &AlertmanagerConfig, why: Unselected) -> Routed {
    let report = MonitorReport::new(object.id.clone(), MonitorState::NotSelected(why), why.explain());
    Routed { report, source: Arc::clone(&object.source) }
}

fn pods_lack_a_mount(mirror: &Mirror, stack: &Stack) -> bool {
    let name = Component::Alertmanager.name();
    let pods = mirror.store.pods_of(stack.id, &stack.id.child(kinds::STATEFUL_SET, name));
    let lacks = |path: &String| pods.iter().any(|pod| pod.mount_paths(name).all(|mounted| mounted != path));
    own_mounts(stack).iter().any(lacks)
}

/// The files of `alerting.secrets`, and the directories that the pod template or a webhook adds.
async fn mounts(mirror: &Mirror, stack: &Stack<'_>, draft: &mut Draft) -> Result<Vec<String>> {
    let (name, settings) = (Component::Alertmanager.name(), &stack.spec.alerting);
    let (pods, secrets) =
        (mirror.store.pods_of(stack.id, &stack.id.child(kinds::STATEFUL_SET, name)), secrets_directory(name));
    let of_pods = pods.iter().flat_map(|pod| pod.mount_paths(name));
    let of_pods = of_pods.filter(|path| *path != CONFIG_DIRECTORY && !is_within(path, &secrets)).map(String::from);
    let mut mounts = Vec::from_iter(of_pods.chain(settings.workload().mount_paths(name)));
    for secret in &settings.secrets {
        let data = mirror.references.secret(&stack.id.namespace, secret, &mut draft.guards.references).await?;
        mounts.extend(data.iter().flat_map(|data| data.keys()).map(|key| format!("{secrets}/{secret}/{key}")));
    }
    Ok(mounts)
}

/// What runs while the wanted config can't.
pub fn meanwhile(config: &ConfigCopy) -> &'static str {
    if config.fallback() == Bundle::default() {
        "Alertmanager runs with no receivers"
    } else {
        "Alertmanager runs with the last good config"
    }
}
