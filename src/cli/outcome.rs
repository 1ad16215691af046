//! Shows what a change did, or would do.

use super::connection::Target;
use super::output;
use super::progress::Wait;
use crate::api::proto::v1::{ConfigureClusterResponse, FieldChange};
use crate::ops::Error;

/// Prints the outcome of a change, and waits if asked to. That nothing changed is a success.
pub async fn conclude(
    target: &Target,
    reply: Result<ConfigureClusterResponse, tonic::Status>,
    wait: &Wait,
) -> anyhow::Result<()> {
    let reply = match reply {
        Err(status) if status.message() == Error::NO_CHANGES => ConfigureClusterResponse::default(),
        reply => reply?,
    };
    output::reply(target.output, &reply, describe)?;
    wait.until_settled(target).await
}

pub fn describe(reply: &ConfigureClusterResponse) -> String {
    let side = |value: &str| if value.is_empty() { "(unset)".into() } else { output::plain(value) };
    let change =
        |change: &FieldChange| format!("  {}: {} -> {}", change.path, side(&change.before), side(&change.after));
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
        ("Data loss", &effects.data_loss),
        ("Warnings", &effects.warnings),
    ] {
        lines.extend((!list.is_empty()).then(|| format!("{title}:")));
        lines.extend(list.iter().map(|item| format!("  {}", output::plain(item))));
    }
    if lines.is_empty() { "No changes to apply.".into() } else { lines.join("\n") }
}
