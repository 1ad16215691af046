//! What a caller expects to change, so that it overwrites nothing that it hasn't seen.

use super::{Error, Result};
use crate::model::cluster::ClusterId;
use crate::model::object::Object;

#[derive(Clone, Default)]
pub struct Expected {
    /// Zero expects that there is no cluster yet.
    pub revision: Option<i64>,
    /// Any, if it is empty.
    pub uid: String,
}

impl Expected {
    pub(super) fn check(&self, id: &ClusterId, resource: Option<&Object>) -> Result<()> {
        let current = resource.map_or(0, Object::generation);
        let why = match self.revision {
            Some(0) if resource.is_some() => format!("cluster {id} exists already. Read it, and then change it"),
            Some(expected) if expected != current => {
                format!("revision {expected} is stale: cluster {id} is at revision {current}. Read it again")
            }
            _ if !self.uid.is_empty() && resource.is_none_or(|resource| resource.uid() != self.uid) => {
                format!("the uid is stale: that cluster {id} has been uninstalled. Read it again")
            }
            _ => return Ok(()),
        };
        Err(Error::Aborted(why))
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::model::kinds;

    #[test]
    fn a_cluster_that_was_installed_again_is_not_the_one_that_was_read() {
        let stored = Object::of(kinds::MONITORING_CLUSTER, json!({"metadata": {"uid": "second", "generation": 1}}));
        let passes = |revision, uid: &str, resource| {
            Expected { revision, uid: uid.into() }.check(&ClusterId::new("ns", "main"), resource).is_ok()
        };
        assert!(
            passes(Some(1), "second", Some(&stored)) && passes(None, "", Some(&stored)) && passes(Some(0), "", None)
        );
        assert!(!passes(Some(1), "first", Some(&stored)) && !passes(None, "first", None));
        assert!(!passes(Some(2), "second", Some(&stored)) && !passes(Some(0), "", Some(&stored)));
    }
}
