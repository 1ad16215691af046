//! Installs the CustomResourceDefinitions at start.

use std::time::Duration;

use tracing::info;

use crate::k8s::{Error, Kube, Result};
use crate::model::object::Object;
use crate::model::{crd, kinds};
use crate::monitors;

/// Installs or upgrades our CRDs, adds the ecosystem's where they are absent, and waits until all are served.
pub async fn install(kube: &Kube) -> Result<()> {
    let mut keys = Vec::new();
    for definition in crd::definitions() {
        let live = kube.get(&definition.key()).await?;
        if live.is_none_or(|live| live.json["spec"]["versions"] != definition.json["spec"]["versions"]) {
            // Applying needs the right to patch even when it creates, and we hold that for these two names.
            kube.apply(&definition).await?;
            info!(name = definition.name(), "applied CRD");
        }
        keys.push(definition.key());
    }
    for definition in monitors::crds().into_iter().map(|json| Object::of(kinds::CRD, json)) {
        // These belong to whoever installed them, so an existing one is never touched.
        if kube.get(&definition.key()).await?.is_none() {
            match kube.create(&definition).await {
                Err(error) if !error.is_conflict() => return Err(error),
                _ => info!(name = definition.name(), "created CRD"),
            }
        }
        keys.push(definition.key());
    }
    for key in keys {
        let mut attempts = 0;
        while !kube.get(&key).await?.is_some_and(|live| live.is_true("Established")) {
            attempts += 1;
            if attempts > 300 {
                return Err(Error::NoAnswer(format!("{key} is not being served")));
            }
            tokio::time::sleep(Duration::from_millis(100)).await;
        }
    }
    Ok(())
}
