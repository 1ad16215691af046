//! What Grafana needs from the cluster: its password, its variables, and users' dashboards.

use std::sync::Arc;

use serde_json::Value;

use super::draft::Draft;
use crate::k8s::snapshot::Snapshot;
use crate::k8s::{Query, Result, random};
use crate::mirror::Mirror;
use crate::mirror::namespaces::NamespaceGuards;
use crate::model::component::Component;
use crate::model::object::Object;
use crate::model::status::Problem;
use crate::model::{Data, kinds};
use crate::monitors::{Reference, ReferenceKind};
use crate::render::Stack;
use crate::render::grafana::user_dashboards::{LABEL, Packer};
use crate::render::grafana::{ADMIN_SECRET, PASSWORD_KEY};
use crate::syntax::text;

const NAME: &str = Component::Grafana.name();

/// A longer annotation names no folder, and is not kept.
const LONGEST_FOLDER: usize = 200;

pub async fn gather(mirror: &Mirror, stack: &Stack<'_>, draft: &mut Draft) -> Result<()> {
    let admin = mirror.reader.get(&stack.id.child(kinds::SECRET, ADMIN_SECRET)).await?;
    draft.inputs.grafana.password = password(admin.as_ref())?;
    draft.inputs.grafana.password_version = admin.map(|secret| secret.resource_version().to_owned());
    variables(mirror, stack, draft).await?;
    let (home, settings) = (&stack.id.namespace, &stack.spec.grafana.dashboards);
    let Some(own) = labelled(mirror, Query::within(kinds::CONFIG_MAP, home), draft).await else { return wait(draft) };
    // The cluster's own come first, so that they keep their uids and find room.
    let mut found = Vec::from_iter(own.by_name.clone());
    if settings.namespace_selector.is_some() {
        let Some(all) = labelled(mirror, Query::all(kinds::CONFIG_MAP), draft).await else { return wait(draft) };
        let mut is_taken = |of: &str| of != home && reads(mirror, stack, of, &mut draft.guards.namespaces);
        found.extend(all.by_name.clone().into_iter().filter(|(name, _)| is_taken(namespace_of(name))));
    }
    let mut packer = Packer::default();
    for (title, annotations) in &found {
        let (namespace, name) = title.split_once('/').unwrap_or((home, title));
        let reference = Reference { kind: ReferenceKind::ConfigMap, namespace: namespace.into(), name: name.into() };
        if let Some(data) = mirror.references.read(&reference, &mut draft.guards.references).await? {
            // That is Grafana's name for the root, and no folder may have it.
            let folder = annotations[&settings.folder_annotation].as_str().map(str::trim);
            packer.add(title, folder.filter(|name| !name.eq_ignore_ascii_case("general")).unwrap_or_default(), &data);
        }
    }
    draft.inputs.grafana.dashboards = packer.folders;
    draft.problems.extend(packer.skipped.into_iter().map(|why| Problem::notice(NAME, "DashboardSkipped", why)));
    Ok(())
}

fn wait(draft: &mut Draft) -> Result<()> {
    let message = "Grafana stays as it is until Kubernetes has listed its dashboards";
    draft.freeze(Problem::waiting(NAME, "Listing", message));
    Ok(())
}

/// The dashboard ConfigMaps, each with its short annotations.
pub(super) async fn labelled(mirror: &Mirror, query: Query, draft: &mut Draft) -> Option<Arc<Snapshot>> {
    let annotations = |object: &Object| {
        let mut all = object.json["metadata"]["annotations"].as_object().cloned().unwrap_or_default();
        all.retain(|_, value| value.as_str().is_some_and(|text| text.len() <= LONGEST_FOLDER));
        Some(Value::Object(all))
    };
    mirror.on_demand.read(query.labels(LABEL).metadata_only(), annotations, &mut draft.guards.watches).await
}

pub(super) fn namespace_of(name: &str) -> &str {
    name.split('/').next().unwrap_or_default()
}

/// Whether Grafana gets the dashboards of a namespace.
pub(super) fn reads(mirror: &Mirror, stack: &Stack, namespace: &str, guards: &mut NamespaceGuards) -> bool {
    let selector = stack.spec.grafana.dashboards.namespace_selector.as_ref();
    namespace == stack.id.namespace
        || selector.is_some_and(|selector| guards.selects(&mirror.catalog, selector, namespace))
}

async fn variables(mirror: &Mirror, stack: &Stack<'_>, draft: &mut Draft) -> Result<()> {
    let (namespace, name) = (&stack.id.namespace, &stack.spec.grafana.env_from_secret);
    if name.is_empty() {
        return Ok(());
    }
    match mirror.references.secret(namespace, name, &mut draft.guards.references).await? {
        Some(data) => draft.inputs.grafana.variables = Data::clone(&data),
        None => {
            let message = format!("grafana.envFromSecret: Secret {namespace}/{name} does not exist");
            draft.freeze(Problem::stalled(NAME, "SecretMissing", message));
        }
    }
    Ok(())
}

/// The stored password, which a user may have changed, or a new one. A cached read could undo such a change.
fn password(secret: Option<&Object>) -> Result<Vec<u8>> {
    match secret.and_then(|secret| secret.data().remove(PASSWORD_KEY)).map(|stored| text::value(&stored)) {
        Some(stored) if !stored.is_empty() => Ok(stored.into_bytes()),
        _ => Ok(random::hex(32)?.into_bytes()),
    }
}
