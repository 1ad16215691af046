//! What is read of a PersistentVolumeClaim.

use serde_json::Value;

use super::object::{Object, text};
use crate::syntax::size::quantity_bytes;

pub fn bytes(quantity: &Value) -> Option<u64> {
    quantity_bytes(quantity.as_str()?).ok()
}

impl Object {
    /// As it was written, such as `10Gi`.
    pub fn requested_size(&self) -> &Value {
        &self.spec()["resources"]["requests"]["storage"]
    }

    pub fn requested_bytes(&self) -> u64 {
        bytes(self.requested_size()).unwrap_or_default()
    }

    /// None until it has a volume.
    pub fn capacity_bytes(&self) -> Option<u64> {
        bytes(&self.status()["capacity"]["storage"])
    }

    pub fn storage_class(&self) -> &str {
        text(&self.spec()["storageClassName"])
    }

    /// Empty until it has one.
    pub fn volume_name(&self) -> &str {
        text(&self.spec()["volumeName"])
    }

    /// Of one that names a volume: whether the volume names it too.
    pub fn has_its_volume(&self) -> bool {
        self.status()["phase"] == "Bound"
    }

    pub fn is_bound(&self) -> bool {
        self.spec()["volumeName"].is_string()
    }
}
