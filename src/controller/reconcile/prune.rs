//! Removes what a cluster leaves behind.

use k8s_openapi::jiff::Timestamp;

use super::credentials;
use crate::controller::write::Writer;
use crate::k8s::Result;
use crate::model::cluster::ClusterId;
use crate::model::labels;
use crate::plan::surplus;

/// For a cluster that is gone or going.
pub async fn sweep(writer: &Writer, id: &ClusterId) -> Result<()> {
    let now = Timestamp::now();
    let mut due = surplus::leftovers(writer.mirror.store.children(id));
    due.retain(|live| live.label(labels::ROLE) != labels::ROLE_CREDENTIALS || credentials::is_past_grace(live, now));
    // The mirror may lag behind a reinstall.
    if due.is_empty() || writer.kube.get(&id.key()).await?.is_some_and(|resource| !resource.is_terminating()) {
        return Ok(());
    }
    writer.remove(&due).await
}
