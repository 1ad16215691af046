//! Helpers that the tests of AlertmanagerConfigs share.

mod agreement;
mod merging;
mod objects;

use super::*;
use crate::monitors::tests::{Cluster, PASSWORD, assert_refused, value};
use crate::monitors::{MonitorKind, Reader, Surroundings};
use crate::syntax::version::Version;

/// That of the amtool which the tests run.
const NEWEST: Version = Version::new(0, 33, 0);

fn id(namespace: &str, name: &str) -> MonitorId {
    MonitorId::new(MonitorKind::AlertmanagerConfig, namespace, name)
}

/// For a cluster in the namespace `ops`.
fn part_of(
    id: &MonitorId,
    spec: &Value,
    settings: Value,
    adjust: impl FnOnce(&mut Context),
) -> Result<(Part, Faults), Faults> {
    let cluster =
        Cluster::with(Surroundings { reader: Reader::Alertmanager, home: "ops".into(), ..Surroundings::default() });
    let mut context = Context { version: NEWEST, ..cluster.context(false) };
    adjust(&mut context);
    compile(id, &spec.to_string(), &serde_json::from_value(settings).unwrap(), &context)
}

/// `shop/web`, with a route to one receiver that has these integrations.
fn notifying(integrations: &str, adjust: impl FnOnce(&mut Context)) -> Result<Part, Faults> {
    let spec = value(&format!("{{route: {{receiver: a}}, receivers: [{{name: a, {integrations}}}]}}"));
    part_of(&id("shop", "web"), &spec, json!({}), adjust).map(|(part, _)| part)
}

impl std::fmt::Debug for Part {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&json!(self).to_string())
    }
}
