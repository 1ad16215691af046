//! `narthex monitors`.

use super::connection::Target;
use super::output;
use crate::api::proto::v1::{ListMonitorsRequest, MonitorState};

pub async fn run(target: Target) -> anyhow::Result<()> {
    let mut client = target.connect().await?;
    let reply = client.list_monitors(ListMonitorsRequest { namespace: target.namespace, name: target.cluster }).await?;
    output::reply(target.output, reply.get_ref(), |reply| {
        let rows = reply.monitors.iter().map(|monitor| {
            let state = match monitor.state() {
                MonitorState::Unspecified => "unknown",
                MonitorState::Active => "active",
                MonitorState::Stale => "stale",
                MonitorState::Rejected => "rejected",
                MonitorState::NotSelected => "not selected",
            };
            let name = format!("{}/{}/{}", monitor.kind, monitor.namespace, monitor.name);
            [name, state.into(), monitor.jobs.to_string(), monitor.rules.to_string(), monitor.message.clone()]
        });
        output::table(["OBJECT", "STATE", "JOBS", "RULES", "MESSAGE"], rows)
    })
}
