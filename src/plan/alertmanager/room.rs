//! How much of Alertmanager's one Secret, and of a reconcile, the AlertmanagerConfigs may take.

use std::collections::BTreeMap;
use std::sync::Arc;

use crate::monitors::Reference;

/// Of a Secret's 1 MiB.
const SECRET_BYTES: usize = 1000 << 10;
const NAMESPACE_BYTES: usize = 256 << 10;
/// Every reconcile compiles them all, so these bound how long one namespace makes the others wait.
const NAMESPACE_SOURCE_BYTES: usize = 1 << 20;
const NAMESPACE_REFERENCES: usize = 400;
const NAMESPACE_REFERENCED_BYTES: usize = 8 << 20;

#[derive(Default)]
struct Usage {
    bytes: usize,
    source_bytes: usize,
    /// With their sizes.
    references: BTreeMap<Reference, usize>,
}

pub struct Room {
    taken: usize,
    namespaces: BTreeMap<Arc<str>, Usage>,
}

impl Room {
    pub fn beside(platform_bytes: usize) -> Self {
        Self { taken: platform_bytes, namespaces: BTreeMap::new() }
    }

    /// For a version that runs, which keeps its place whatever the limits say.
    pub fn reserve(&mut self, namespace: &Arc<str>, weight: usize) {
        self.taken += weight;
        self.of(namespace).bytes += weight;
    }

    /// Gives a version the place of one that has been reserved, or of none.
    pub fn replace(&mut self, namespace: &Arc<str>, old: usize, new: usize) -> Result<(), String> {
        let growth = new.saturating_sub(old);
        if growth > 0 && self.of(namespace).bytes + growth > NAMESPACE_BYTES {
            return Err(too_much(&format!("take more than {} KiB of Alertmanager's config", NAMESPACE_BYTES >> 10)));
        }
        // It leaves as much as it has, so that a few namespaces can't take all.
        if growth > 0 && self.taken + self.of(namespace).bytes + 2 * growth > SECRET_BYTES {
            return Err(
                "Alertmanager's config is too full for this namespace to grow; tell whoever runs the cluster".into()
            );
        }
        // Until the new one has loaded, the old one may come back.
        self.reserve(namespace, growth);
        Ok(())
    }

    pub fn begin_compile(&mut self, namespace: &Arc<str>, source_bytes: usize) -> Result<(), String> {
        let usage = self.of(namespace);
        if usage.source_bytes > NAMESPACE_SOURCE_BYTES {
            return Err(too_much(&format!("are larger than {} MiB together", NAMESPACE_SOURCE_BYTES >> 20)));
        }
        let referenced_bytes: usize = usage.references.values().sum();
        if usage.references.len() > NAMESPACE_REFERENCES || referenced_bytes > NAMESPACE_REFERENCED_BYTES {
            let mebibytes = NAMESPACE_REFERENCED_BYTES >> 20;
            return Err(too_much(&format!(
                "name more than {NAMESPACE_REFERENCES} Secrets, or {mebibytes} MiB of them"
            )));
        }
        usage.source_bytes += source_bytes;
        Ok(())
    }

    pub fn has_read(&mut self, namespace: &Arc<str>, references: BTreeMap<Reference, usize>) {
        self.of(namespace).references.extend(references);
    }

    fn of(&mut self, namespace: &Arc<str>) -> &mut Usage {
        self.namespaces.entry(Arc::clone(namespace)).or_default()
    }
}

fn too_much(what: &str) -> String {
    format!("its namespace's AlertmanagerConfigs {what}; remove or shorten some")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_namespace_cant_fill_the_config_and_what_runs_may_always_shrink() {
        let (mut room, [shop, bank, cafe]) = (Room::beside(600 << 10), ["shop", "bank", "cafe"].map(Arc::from));
        room.reserve(&shop, 250 << 10);
        assert!(room.replace(&shop, 0, 10 << 10).unwrap_err().contains("more than 256 KiB"));
        assert_eq!(room.replace(&bank, 0, 70 << 10), Ok(()));
        assert!(room.replace(&bank, 0, 10 << 10).unwrap_err().contains("too full"));
        assert_eq!(room.replace(&cafe, 0, 10 << 10), Ok(()));
        room.reserve(&shop, 100 << 10);
        assert_eq!(room.replace(&shop, 100 << 10, 90 << 10), Ok(()));
    }

    #[test]
    fn a_namespace_that_is_slow_to_compile_stops_only_its_own_objects() {
        let (mut room, [shop, bank]) = (Room::beside(0), ["shop", "bank"].map(Arc::from));
        assert_eq!(room.begin_compile(&shop, 2 << 20), Ok(()));
        assert!(room.begin_compile(&shop, 1).is_err() && room.begin_compile(&bank, 1).is_ok());
    }
}
