//! Shows what a change did, or would do.

use std::time::Duration;

use super::connection::Target;
use super::output;
use super::progress::Wait;
use crate::api::proto::v1::{ConfigureClusterRequest, ConfigureClusterResponse, Effects, FieldChange};
use crate::ops::Error;

const FORECAST: Duration = Duration::from_secs(30);

pub async fn configure(target: &Target, request: ConfigureClusterRequest, wait: &Wait) -> anyhow::Result<()> {
    let mut client = target.connect().await?;
    let send = async |dry_run| {
        let request = ConfigureClusterRequest { dry_run, warnings_only: dry_run, ..request.clone() };
        client.configure_cluster(request).await.map(tonic::Response::into_inner)
    };
    carry_out(target, send, wait).await
}

/// Makes a change, prints its outcome with the warnings of a dry run, and waits if asked to. That nothing changed is a
/// success. `send` takes whether it is the dry run.
pub async fn carry_out(
    target: &Target,
    mut send: impl AsyncFnMut(bool) -> Result<ConfigureClusterResponse, tonic::Status>,
    wait: &Wait,
) -> anyhow::Result<()> {
    // A change must not hang on its forecast.
    let late = |_| Err(tonic::Status::unavailable("it took too long"));
    let forecast = tokio::time::timeout(FORECAST, send(true)).await.unwrap_or_else(late);
    let reply = match send(false).await {
        Err(status) if status.message() == Error::NO_CHANGES => ConfigureClusterResponse::default(),
        reply => reply?,
    };
    output::reply(target.output, &reply, describe)?;
    let warnings = match forecast {
        _ if reply.revision == 0 => Vec::new(),
        Ok(forecast) => forecast.effects.as_ref().map(cautions).unwrap_or_default(),
        Err(status) => vec![format!("note: what this stops is unknown: {}", output::plain(status.message()))],
    };
    for line in warnings {
        if target.output.is_some() { eprintln!("{line}") } else { output::print(&line) }
    }
    wait.until_settled(target).await
}

pub fn section(title: &str, list: &[String]) -> Vec<String> {
    let items = list.iter().map(|item| format!("  {}", output::plain(item)));
    (!list.is_empty()).then(|| format!("{title}:")).into_iter().chain(items).collect()
}

fn cautions(effects: &Effects) -> Vec<String> {
    [section("Data loss", &effects.data_loss), section("Warnings", &effects.warnings)].concat()
}

pub fn change(change: &FieldChange) -> String {
    let side = |value: &str| if value.is_empty() { "(unset)".into() } else { output::plain(value) };
    format!("  {}: {} -> {}", change.path, side(&change.before), side(&change.after))
}

pub fn describe(reply: &ConfigureClusterResponse) -> String {
    let changes = reply.changes.iter().map(change);
    let Some(effects) = &reply.effects else {
        return match reply.revision {
            0 => "No changes to apply.".into(),
            1 => "Installing revision 1.".into(),
            revision => {
                [format!("Applying revision {revision}:")].into_iter().chain(changes).collect::<Vec<_>>().join("\n")
            }
        };
    };
    let mut lines: Vec<_> =
        (!reply.changes.is_empty()).then(|| "Fields:".to_owned()).into_iter().chain(changes).collect();
    for (title, list) in [
        ("Would create", &effects.created),
        ("Would change", &effects.changed),
        ("Would delete", &effects.deleted),
        ("Would restart", &effects.restarted_pods),
    ] {
        lines.extend(section(title, list));
    }
    lines.extend(cautions(effects));
    if lines.is_empty() { "No changes to apply.".into() } else { lines.join("\n") }
}
