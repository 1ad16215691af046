//! The credentials with which Thanos Ruler reaches existing Alertmanagers. Delivery reports those that are missing.

use super::draft::Draft;
use crate::k8s::Result;
use crate::mirror::Mirror;
use crate::monitors::{Connections, Policy, Resolver};
use crate::render::Stack;

pub(super) async fn gather(mirror: &Mirror, stack: &Stack<'_>, draft: &mut Draft) -> Result<()> {
    let home = &stack.id.namespace;
    let policy = Policy::new(home, stack.spec, stack.environment);
    let compile = |references: &dyn Resolver| Connections::of(stack.spec, home, &policy.context(home, references));
    draft.inputs.connections = mirror.references.resolve(&mut draft.guards.references, compile).await?;
    Ok(())
}
