//! `narthex explain`. It exits with 1 when a step fails, or when nobody would be notified of an alert.

use std::process::ExitCode;

use super::connection::Target;
use super::output;
use crate::api::proto::v1::{ExplainAlertRequest, ExplainMonitorRequest, Notification};

#[derive(clap::Args)]
pub struct Args {
    /// Such as ServiceMonitor/shop/web
    #[arg(value_name = "KIND/NAMESPACE/NAME", required_unless_present = "alert", conflicts_with = "alert")]
    monitor: Option<String>,
    /// Instead, say who would be notified of an alert with these labels
    #[arg(long, value_name = "NAME=VALUE", num_args = 1.., value_parser = label)]
    alert: Vec<(String, String)>,
    #[command(flatten)]
    target: Target,
}

fn label(text: &str) -> Result<(String, String), String> {
    let pair = text.split_once('=').filter(|(name, _)| !name.is_empty());
    let (name, value) = pair.ok_or("write NAME=VALUE, such as severity=critical")?;
    Ok((name.into(), value.into()))
}

pub async fn run(Args { monitor, alert, target }: Args) -> anyhow::Result<ExitCode> {
    let is_well = match monitor {
        Some(monitor) => explain_monitor(monitor, target).await?,
        None => explain_alert(alert, target).await?,
    };
    Ok(if is_well { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

async fn explain_monitor(monitor: String, target: Target) -> anyhow::Result<bool> {
    let mut client = target.connect().await?;
    let reply =
        client.explain_monitor(ExplainMonitorRequest { namespace: target.namespace, name: target.cluster, monitor });
    let reply = reply.await?.into_inner();
    let failed = reply.steps.iter().find(|step| !step.passed);
    output::reply(target.output, &reply, |reply| {
        let rows = reply
            .steps
            .iter()
            .map(|step| [step.name.clone(), if step.passed { "ok" } else { "FAILED" }.into(), step.detail.clone()]);
        let fix = failed.map(|step| format!("\n\nFix: {}", output::plain(&step.fix))).unwrap_or_default();
        let warnings = reply.monitor.iter().flat_map(|monitor| &monitor.warnings);
        let warnings = String::from_iter(warnings.map(|warning| format!("\n\nWarning: {}", output::plain(warning))));
        output::table(["STEP", "RESULT", "DETAIL"], rows) + &warnings + &fix
    })?;
    Ok(failed.is_none())
}

async fn explain_alert(labels: Vec<(String, String)>, target: Target) -> anyhow::Result<bool> {
    let mut client = target.connect().await?;
    let request =
        ExplainAlertRequest { namespace: target.namespace, name: target.cluster, labels: labels.into_iter().collect() };
    let reply = client.explain_alert(request).await?.into_inner();
    reply.notes.iter().for_each(|note| eprintln!("note: {}", output::plain(note)));
    output::reply(target.output, &reply, |reply| match &reply.notifications[..] {
        [] => "No route takes it.".into(),
        all => output::table(["RECEIVER", "NOTIFIES", "GROUPED BY", "WHEN"], all.iter().map(row)),
    })?;
    Ok(reply.notifications.iter().any(|notification| !notification.integrations.is_empty()))
}

fn row(notification: &Notification) -> [String; 4] {
    let or = |list: &[String], none: &str| if list.is_empty() { none.into() } else { list.join(", ") };
    let intervals =
        [("only during", &notification.active_time_intervals), ("not during", &notification.mute_time_intervals)];
    let limits = intervals.into_iter().filter(|(_, names)| !names.is_empty());
    [
        notification.receiver.clone(),
        or(&notification.integrations, "nobody"),
        or(&notification.group_by, "-"),
        or(&Vec::from_iter(limits.map(|(when, names)| format!("{when} {}", names.join(" or ")))), "always"),
    ]
}
