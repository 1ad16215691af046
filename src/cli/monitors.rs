//! `narthex monitors`.

use super::connection::Target;
use super::object_namespace::{self, Namespaces};
use super::output;
use crate::api::proto::v1::{ListMonitorsRequest, Monitor, MonitorState};

#[derive(clap::Args)]
pub struct Args {
    /// Only the objects in this namespace. -n does the same for a namespace where the server runs no cluster
    #[arg(long = "in", value_name = "NAMESPACE")]
    inside: Option<String>,
    /// Only the objects in these states
    #[arg(long, value_delimiter = ',')]
    state: Vec<State>,
    /// Only the objects that are stale or rejected, or have a warning, no targets, a target down or a failing rule
    #[arg(long)]
    unhealthy: bool,
    /// Only the objects that have each of these words in their KIND/NAMESPACE/NAME
    #[arg(long, value_name = "WORDS", default_value = "", hide_default_value = true)]
    search: String,
    #[command(flatten)]
    target: Target,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum State {
    Active = MonitorState::Active as isize,
    Stale = MonitorState::Stale as isize,
    Rejected = MonitorState::Rejected as isize,
    NotSelected = MonitorState::NotSelected as isize,
}

pub async fn run(Args { inside, state, unhealthy, search, target }: Args) -> anyhow::Result<()> {
    let mut client = target.connect().await?;
    let request = ListMonitorsRequest {
        name: target.cluster,
        states: state.into_iter().map(|state| state as i32).collect(),
        unhealthy,
        search,
        ..ListMonitorsRequest::default()
    };
    let ask = async |Namespaces { of_cluster, of_objects }| {
        client
            .list_monitors(ListMonitorsRequest {
                namespace: of_cluster,
                monitor_namespace: of_objects,
                ..request.clone()
            })
            .await
    };
    let reply = object_namespace::list(target.namespace, inside, ask).await?;
    reply.notes.iter().for_each(|note| eprintln!("note: {}", output::plain(note)));
    output::reply(target.output, &reply, |reply| {
        let header = ["OBJECT", "STATE", "JOBS", "RULES", "TARGETS UP", "RULES FAILING", "MESSAGE"];
        output::table(header, reply.monitors.iter().map(row))
    })
}

fn row(monitor: &Monitor) -> [String; 7] {
    let state = match monitor.state() {
        MonitorState::Unspecified => "unknown",
        MonitorState::Active => "active",
        MonitorState::Stale => "stale",
        MonitorState::Rejected => "rejected",
        MonitorState::NotSelected => "not selected",
    };
    let unknown = |count: u32| if count == 0 { "-" } else { "?" }.to_owned();
    let said = [&monitor.message, &monitor.trouble].into_iter().chain(&monitor.warnings);
    [
        format!("{}/{}/{}", monitor.kind, monitor.namespace, monitor.name),
        state.into(),
        monitor.jobs.to_string(),
        monitor.rules.to_string(),
        monitor.targets.map_or_else(|| unknown(monitor.jobs), |targets| format!("{}/{}", targets.up, targets.total)),
        monitor.failing_rules.as_ref().map_or_else(|| unknown(monitor.rules), |rules| rules.names.len().to_string()),
        Vec::from_iter(said.filter(|text| !text.is_empty()).map(String::as_str)).join("; "),
    ]
}
