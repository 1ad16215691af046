//! What Grafana needs from the cluster: its password, and users' dashboards.

use serde_json::Value;

use super::draft::Draft;
use crate::k8s::{Query, Result, random};
use crate::mirror::Mirror;
use crate::model::component::Component;
use crate::model::kinds;
use crate::model::status::Problem;
use crate::monitors::{Reference, ReferenceKind};
use crate::render::Stack;
use crate::render::grafana::user_dashboards::{LABEL, Packer};
use crate::render::grafana::{ADMIN_SECRET, PASSWORD_KEY};
use crate::syntax::text;

const NAME: &str = Component::Grafana.name();

pub async fn gather(mirror: &Mirror, stack: &Stack<'_>, draft: &mut Draft) -> Result<()> {
    draft.inputs.grafana.password = password(mirror, stack).await?;
    let namespace = &stack.id.namespace;
    let labelled = Query::within(kinds::CONFIG_MAP, namespace).labels(LABEL).metadata_only();
    let labelled = mirror.on_demand.read(labelled, |_| Some(Value::Null), &mut draft.guards.watches).await;
    let Some(labelled) = labelled else {
        let message = "Grafana stays as it is until Kubernetes has listed its dashboards";
        draft.freeze(Problem::waiting(NAME, "Listing", message));
        return Ok(());
    };
    let mut packer = Packer::default();
    for name in labelled.by_name.keys() {
        let reference = Reference { kind: ReferenceKind::ConfigMap, namespace: namespace.clone(), name: name.clone() };
        if let Some(data) = mirror.references.read(&reference, &mut draft.guards.references).await? {
            packer.add(name, &data);
        }
    }
    draft.inputs.grafana.dashboards = packer.carriers;
    draft.problems.extend(packer.skipped.into_iter().map(|why| Problem::notice(NAME, "DashboardSkipped", why)));
    Ok(())
}

/// The stored password, which a user may have changed, or a new one. A cached read could undo such a change.
async fn password(mirror: &Mirror, stack: &Stack<'_>) -> Result<Vec<u8>> {
    let secret = mirror.reader.get(&stack.id.child(kinds::SECRET, ADMIN_SECRET)).await?;
    match secret.and_then(|secret| secret.data().remove(PASSWORD_KEY)).map(|stored| text::value(&stored)) {
        Some(stored) if !stored.is_empty() => Ok(stored.into_bytes()),
        _ => Ok(random::hex(32)?.into_bytes()),
    }
}
