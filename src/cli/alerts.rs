//! `narthex alerts`.

use std::process::ExitCode;

use super::connection::Target;
use super::output;
use crate::api::proto::v1::{Alert, ListAlertsRequest, ListAlertsResponse};

#[derive(clap::Args)]
pub struct Args {
    /// Only the alerts that match all of these, such as severity=critical or 'alertname=~Kube.*'
    #[arg(value_name = "MATCHER")]
    matchers: Vec<String>,
    /// Only those in this state
    #[arg(long, value_parser = ["firing", "pending", "silenced", "inhibited"])]
    state: Option<String>,
    #[command(flatten)]
    target: Target,
}

pub async fn run(Args { matchers, state, target }: Args) -> anyhow::Result<ExitCode> {
    let mut client = target.connect().await?;
    let (namespace, name, state) = (target.namespace, target.cluster, state.unwrap_or_default());
    let request = ListAlertsRequest { namespace, name, state, matchers, ..ListAlertsRequest::default() };
    let reply = client.list_alerts(request).await?.into_inner();
    output::reply(target.output, &reply, describe)?;
    Ok(output::gaps(&reply.notes, reply.partial))
}

fn describe(reply: &ListAlertsResponse) -> String {
    let row = |alert: &Alert| {
        let mut labels = alert.labels.clone();
        let [name, severity] = ["alertname", "severity"].map(|label| labels.remove(label).unwrap_or_default());
        let summary = ["summary", "description", "message"].iter().find_map(|name| alert.annotations.get(*name));
        let since = output::ago(&alert.since);
        [alert.state.clone(), name, severity, since, output::labels(&labels), summary.cloned().unwrap_or_default()]
    };
    match &reply.alerts[..] {
        [] => "No alerts.".into(),
        alerts => output::table(["STATE", "ALERT", "SEVERITY", "SINCE", "LABELS", "SUMMARY"], alerts.iter().map(row)),
    }
}
