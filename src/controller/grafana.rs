//! What Grafana needs from the cluster: its password, and users' dashboards.

use serde_json::Value;

use super::Mirror;
use super::plan::Plan;
use super::random;
use crate::k8s::{Query, Result};
use crate::model::kinds;
use crate::model::status::Problem;
use crate::monitors::{Reference, ReferenceKind};
use crate::render::Stack;
use crate::render::grafana::user_dashboards::{LABEL, Packer};
use crate::render::grafana::{ADMIN_SECRET, PASSWORD_KEY};
const NAME: &str = crate::model::component::Component::Grafana.name();

pub async fn gather(mirror: &Mirror, stack: &Stack<'_>, plan: &mut Plan) -> Result<()> {
    if !stack.spec.grafana.enabled || stack.spec.is_withdrawn() {
        return Ok(());
    }
    plan.inputs.grafana.password = password(mirror, stack).await?;
    let namespace = &stack.id.namespace;
    let labelled = Query::within(kinds::CONFIG_MAP, namespace).labels(LABEL).metadata_only();
    let Some(labelled) = mirror.views.read(&mirror.kube, labelled, |_| Some(Value::Null), &mut plan.viewed).await
    else {
        plan.freeze(Problem::waiting(
            NAME,
            "Listing",
            "Grafana stays as it is until Kubernetes has listed its dashboards",
        ));
        return Ok(());
    };
    let mut packer = Packer::default();
    for name in labelled.by_name.keys() {
        let reference = Reference { kind: ReferenceKind::ConfigMap, namespace: namespace.clone(), name: name.clone() };
        if let Some(data) = mirror.references.read(&reference, &mut plan.held).await? {
            packer.add(name, &data);
        }
    }
    plan.inputs.grafana.dashboards = packer.carriers;
    plan.problems.extend(packer.skipped.into_iter().map(|why| Problem::notice(NAME, "DashboardSkipped", why)));
    Ok(())
}

/// The stored password, which a user may have changed, or a new one. A cached read could undo such a change.
async fn password(mirror: &Mirror, stack: &Stack<'_>) -> Result<Vec<u8>> {
    let secret = mirror.kube.get(&stack.id.child(kinds::SECRET, ADMIN_SECRET)).await?;
    if let Some(stored) = secret.and_then(|secret| secret.data().remove(PASSWORD_KEY)).filter(|text| !text.is_empty()) {
        return Ok(stored);
    }
    Ok(random::hex(32)?.into_bytes())
}
