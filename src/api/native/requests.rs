//! The fields of `narthex.v1` requests as what the operations take.

use std::collections::BTreeSet;
use std::time::Duration;

use serde_json::Value;
use tonic::Status;

use super::daily::search;
use crate::api::convert::to_json;
use crate::api::proto::v1::{ConfigureClusterRequest, ListMonitorsRequest, MonitorState};
use crate::fault::Faults;
use crate::monitors::{self, MonitorKind};
use crate::ops::Error;
use crate::ops::edit::{self, Edit};
use crate::ops::monitors::{Filter, LONGEST_AGE};

pub fn filter(request: &ListMonitorsRequest) -> Result<Filter, Error> {
    let state = |number: &i32| match MonitorState::try_from(*number) {
        Ok(MonitorState::Active) => Ok(monitors::MonitorState::Active),
        Ok(MonitorState::Stale) => Ok(monitors::MonitorState::Stale),
        Ok(MonitorState::Rejected) => Ok(monitors::MonitorState::Rejected),
        // A filter doesn't compare the reason.
        Ok(MonitorState::NotSelected) => Ok(monitors::MonitorState::NotSelected(monitors::Unselected::Labels)),
        Ok(MonitorState::Unspecified) | Err(_) => Err(Faults::one("states", format!("{number} is not a state"))),
    };
    let kind = |name: &String| {
        let kinds = MonitorKind::ALL.map(MonitorKind::name).join(", ");
        MonitorKind::parse(name).ok_or_else(|| Faults::one("kind", format!("must be one of {kinds}")))
    };
    let max_age = Duration::from_secs(request.max_age_seconds.into());
    if max_age > LONGEST_AGE {
        return Err(Faults::one("maxAgeSeconds", format!("must be at most {}", LONGEST_AGE.as_secs())).into());
    }
    Ok(Filter {
        namespace: request.monitor_namespace.clone(),
        kind: Some(&request.kind).filter(|name| !name.is_empty()).map(kind).transpose()?,
        states: BTreeSet::from_iter(&request.states).into_iter().map(state).collect::<Result<_, _>>()?,
        only_unhealthy: request.unhealthy,
        search: search(&request.search)?,
        max_age,
    })
}

pub fn edit(request: &ConfigureClusterRequest) -> Result<Edit, Status> {
    let configuration = match (&request.configuration, &*request.yaml) {
        (configuration, "") => Ok(configuration.as_ref().map(to_json).transpose()?.unwrap_or_default()),
        (None, yaml) => edit::read_yaml(yaml),
        (Some(_), _) => Err(Faults::one("yaml", "can't be combined with configuration")),
    };
    let mask = request.update_mask.as_ref().filter(|mask| !mask.paths.is_empty());
    let edit = configuration.and_then(|configuration| match (request.replace, mask) {
        (true, Some(_)) => Err(Faults::one("replace", "can't be combined with updateMask")),
        (true, None) => Ok(Edit::replace(&configuration)),
        (false, Some(mask)) => distinct(&mask.paths).and_then(|paths| Edit::masked(&configuration, &paths)),
        (false, None) => Ok(Edit::merge(&configuration)),
    });
    Ok(edit.map_err(Error::Invalid)?)
}

/// Each field of a mask once, however it is spelt, because an edit copies a value for each path.
fn distinct(mask: &[String]) -> Result<Vec<String>, Faults> {
    let (fields, mut seen) = (Edit::masked(&Value::Null, mask)?, BTreeSet::new());
    Ok(fields.paths().filter(|path| seen.insert(*path)).map(String::from).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_mask_names_each_field_once() {
        let mask = ["storage.volume_size", "mode", "storage.volumeSize", "m_o_d_e"].map(String::from);
        assert_eq!(distinct(&mask).unwrap(), ["storage.volumeSize", "mode"]);
        let everything = Edit::replace(&Value::Null);
        assert_eq!(distinct(&["*".into()]).unwrap(), everything.paths().collect::<Vec<_>>());
    }
}
