//! Objects that kube-prometheus-stack would use and Narthex doesn't. Status names them, so that nobody waits for them.

use serde_json::Value;

use super::draft::Draft;
use crate::k8s::Query;
use crate::mirror::Mirror;
use crate::model::component::Component;
use crate::model::kinds;
use crate::model::status::Problem;
use crate::render::Stack;
use crate::render::grafana::user_dashboards::LABEL;

const NAMED: usize = 5;

pub(super) async fn gather(mirror: &Mirror, stack: &Stack<'_>, draft: &mut Draft) {
    let home = &stack.id.namespace;
    if Component::Alertmanager.runs(stack.spec) {
        let found = selected(mirror, stack, Query::all(kinds::ALERTMANAGER_CONFIG), draft).await;
        let advice = "Narthex doesn't read that kind; put its routes and receivers into alerting.configSecret";
        draft.problems.extend(notice(Component::Alertmanager, "AlertmanagerConfig", &found, advice));
    }
    if Component::Grafana.runs(stack.spec) {
        let mut found = selected(mirror, stack, Query::all(kinds::CONFIG_MAP).labels(LABEL), draft).await;
        found.retain(|name| name.split('/').next() != Some(home));
        let advice = format!("Grafana gets dashboards only from namespace {home}; copy it there");
        draft.problems.extend(notice(Component::Grafana, "dashboard ConfigMap", &found, &advice));
    }
}

/// As `NAMESPACE/NAME`, in the namespaces whose monitors the cluster would load.
async fn selected(mirror: &Mirror, stack: &Stack<'_>, query: Query, draft: &mut Draft) -> Vec<String> {
    let listed = mirror.on_demand.read(query.metadata_only(), |_| Some(Value::Null), &mut draft.guards.watches).await;
    let selector = &stack.spec.monitors.namespace_selector;
    let is_selected = |name: &&String| {
        let labels = mirror.catalog.namespace_labels(name.split('/').next().unwrap_or_default());
        selector.is_empty() || labels.is_some_and(|labels| selector.matches(&labels))
    };
    listed.iter().flat_map(|listed| listed.by_name.keys()).filter(is_selected).cloned().collect()
}

fn notice(component: Component, what: &str, names: &[String], advice: &str) -> Option<Problem> {
    let (named, rest) = names.split_at(names.len().min(NAMED));
    let more = if rest.is_empty() { String::new() } else { format!(" and {} more", rest.len()) };
    let message = format!("ignored: {what} {}{more}. {advice}", named.join(", "));
    (!names.is_empty()).then(|| Problem::notice(component.name(), "Ignored", message))
}
