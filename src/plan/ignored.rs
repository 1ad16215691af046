//! Objects that kube-prometheus-stack would use and Narthex doesn't. Status names them, so that nobody waits for them.

use std::sync::Arc;

use super::draft::Draft;
use super::grafana::{self, namespace_of};
use crate::k8s::Query;
use crate::k8s::snapshot::Snapshot;
use crate::mirror::Mirror;
use crate::mirror::namespaces::NamespaceGuards;
use crate::model::component::Component;
use crate::model::kinds;
use crate::model::status::Problem;
use crate::render::Stack;

const NAMED: usize = 5;

pub(super) async fn gather(mirror: &Mirror, stack: &Stack<'_>, draft: &mut Draft) {
    if Component::Grafana.runs(stack.spec) {
        let listed = grafana::labelled(mirror, Query::all(kinds::CONFIG_MAP), draft).await;
        let guards = &mut draft.guards.namespaces;
        let mut found = selected(mirror, stack, listed, guards);
        found.retain(|name| !grafana::reads(mirror, stack, namespace_of(name), guards));
        let advice = "Select its namespace with grafana.dashboards.namespaceSelector";
        draft.problems.extend(notice(Component::Grafana, "dashboard ConfigMap", &found, advice));
    }
}

/// As `NAMESPACE/NAME`, in the namespaces whose monitors the cluster would load.
fn selected(
    mirror: &Mirror,
    stack: &Stack,
    listed: Option<Arc<Snapshot>>,
    guards: &mut NamespaceGuards,
) -> Vec<String> {
    let is_selected =
        |name: &&String| guards.selects(&mirror.catalog, &stack.spec.monitors.namespace_selector, namespace_of(name));
    listed.iter().flat_map(|listed| listed.by_name.keys()).filter(is_selected).cloned().collect()
}

pub(super) fn notice(component: Component, what: &str, names: &[String], advice: &str) -> Option<Problem> {
    let (named, rest) = names.split_at(names.len().min(NAMED));
    let more = if rest.is_empty() { String::new() } else { format!(" and {} more", rest.len()) };
    let message = format!("ignored: {what} {}{more}. {advice}", named.join(", "));
    (!names.is_empty()).then(|| Problem::notice(component.name(), "Ignored", message))
}
