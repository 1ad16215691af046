//! Which objects a cluster loads.

use super::kind::MonitorKind;
use crate::model::cluster::ClusterId;
use crate::model::spec::Spec;
use crate::model::{StringMap, labels};
use crate::syntax::selector::Selector;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Unselected {
    Namespace,
    Labels,
    /// By the selectors of its own kind.
    Kind,
    Excluded,
    OtherCluster,
    /// The object is labelled for a hub, and the cluster is none. And the other way round.
    ForAHub,
    NotForAHub,
    /// These two are for AlertmanagerConfigs.
    NoAlertmanager,
    SwitchedOff,
}

/// An object, as far as selection goes.
pub struct Candidate<'a> {
    pub kind: MonitorKind,
    pub namespace: &'a str,
    pub name: &'a str,
    /// None while the namespace has not been seen.
    pub namespace_labels: Option<&'a StringMap>,
    pub labels: &'a StringMap,
}

/// Whether these are the labels of a ServiceMonitor that Narthex made.
pub fn is_of_exporter(own: &StringMap) -> bool {
    own.get(labels::MANAGED_BY).is_some_and(|manager| manager == labels::NARTHEX) && own.contains_key(labels::ENTRY)
}

/// Says why a cluster doesn't select an object.
pub fn select(cluster: &ClusterId, spec: &Spec, candidate: &Candidate) -> Result<(), Unselected> {
    let monitors = &spec.monitors;
    let has = |key: &str, value: &str| candidate.labels.get(key).is_some_and(|found| found == value);
    // An exporter's own ServiceMonitor is for its cluster, and for no other.
    if is_of_exporter(candidate.labels) {
        let is_own = candidate.namespace == cluster.namespace && has(labels::INSTANCE, &cluster.name);
        return if is_own { Ok(()) } else { Err(Unselected::OtherCluster) };
    }
    let path = [candidate.kind.name(), candidate.namespace, candidate.name];
    if monitors.excluded.iter().any(|excluded| excluded.split('/').eq(path)) {
        return Err(Unselected::Excluded);
    }
    let is_in = |namespaces: &Selector| {
        namespaces.is_empty() || candidate.namespace_labels.is_some_and(|labels| namespaces.matches(labels))
    };
    let matches = |selector: &&Selector| selector.matches(candidate.labels);
    let (matching, none): (Vec<_>, _) = match monitors.kinds.get(candidate.kind.name()) {
        Some(selections) => {
            let here = selections.iter().filter(|selection| is_in(&selection.namespace_selector));
            (here.map(|selection| &selection.selector).filter(matches).collect(), Unselected::Kind)
        }
        None if !is_in(&monitors.namespace_selector) => return Err(Unselected::Namespace),
        None => (monitors.selectors.iter().filter(matches).collect(), Unselected::Labels),
    };
    if matching.is_empty() {
        return Err(none);
    }
    // For a hub, the selector of everything means all that is labelled for one. Others must name the label to get that.
    match (spec.hub.enabled, has(labels::FLEET, "true")) {
        (true, false) if matching.iter().all(|selector| selector.is_empty()) => Err(Unselected::NotForAHub),
        (false, true) if !matching.iter().any(|selector| selector.names(labels::FLEET)) => Err(Unselected::ForAHub),
        _ => Ok(()),
    }
}

impl Unselected {
    pub fn explain(self) -> &'static str {
        match self {
            Self::Namespace => "its namespace's labels don't match monitors.namespaceSelector",
            Self::Labels => "its labels match none of monitors.selectors",
            Self::Kind => "it matches nothing that monitors.kinds has for its kind",
            Self::Excluded => "it is in monitors.excluded",
            Self::OtherCluster => "it belongs to an exporter of another cluster",
            Self::ForAHub => "its label narthex.dev/fleet=true means it for a hub, and this cluster is none",
            Self::NotForAHub => "this cluster is a hub, and the object lacks the label narthex.dev/fleet=true",
            Self::NoAlertmanager => "the cluster runs no Alertmanager of its own",
            Self::SwitchedOff => "the cluster loads no AlertmanagerConfigs",
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;
    use crate::model::testing::cluster;

    fn selected(monitors: &Value, namespace_labels: Value, labels: Value) -> Result<(), Unselected> {
        selected_by(json!({"monitors": monitors}), namespace_labels, labels)
    }

    fn selected_by(spec: Value, namespace_labels: Value, labels: Value) -> Result<(), Unselected> {
        let namespace_labels: Option<StringMap> = serde_json::from_value(namespace_labels).unwrap();
        let labels = serde_json::from_value(labels).unwrap();
        let candidate = Candidate {
            kind: MonitorKind::Probe,
            name: "a",
            namespace: "ns",
            namespace_labels: namespace_labels.as_ref(),
            labels: &labels,
        };
        select(&cluster(), &serde_json::from_value(spec).unwrap(), &candidate)
    }

    #[test]
    fn the_namespace_and_any_one_selector_must_match() {
        let team = |name| json!({"matchLabels": {"team": name}});
        let monitors = json!({"namespaceSelector": team("n"), "selectors": [team("a"), team("b")]});
        assert_eq!(selected(&monitors, json!({"team": "n"}), json!({"team": "b"})), Ok(()));
        assert_eq!(selected(&monitors, json!({"team": "n"}), json!({"team": "c"})), Err(Unselected::Labels));
        assert_eq!(selected(&monitors, json!({}), json!({"team": "b"})), Err(Unselected::Namespace));
        assert_eq!(selected(&monitors, Value::Null, json!({"team": "b"})), Err(Unselected::Namespace));
        assert_eq!(selected(&json!({}), Value::Null, json!({})), Ok(()));
    }

    #[test]
    fn an_exporters_monitor_goes_to_its_own_cluster_whatever_the_selectors() {
        let of = |cluster| json!({labels::MANAGED_BY: "narthex", labels::ENTRY: "", labels::INSTANCE: cluster});
        assert_eq!(selected(&json!({"selectors": []}), Value::Null, of("main")), Ok(()));
        assert_eq!(selected(&json!({}), Value::Null, of("other")), Err(Unselected::OtherCluster));
    }

    #[test]
    fn a_kind_may_have_selectors_of_its_own_and_an_excluded_object_matches_none() {
        let (team, of_a) = (json!({"matchLabels": {"team": "a"}}), json!({"team": "a"}));
        let monitors = json!({"selectors": [], "kinds": {"Probe": [{"selector": team}, {"namespaceSelector": team}]}});
        assert_eq!(selected(&monitors, json!({}), of_a.clone()), Ok(()));
        assert_eq!(selected(&monitors, of_a, json!({})), Ok(()));
        assert_eq!(selected(&monitors, json!({}), json!({})), Err(Unselected::Kind));
        assert_eq!(selected(&json!({"kinds": {"PodMonitor": []}}), json!({}), json!({})), Ok(()));
        assert_eq!(selected(&json!({"excluded": ["Probe/ns/a"]}), json!({}), json!({})), Err(Unselected::Excluded));
    }

    #[test]
    fn an_object_is_either_for_hubs_or_for_the_others_unless_a_selector_says_so() {
        let (fleet, team) = (json!({labels::FLEET: "true"}), json!({"team": "a"}));
        let by = |is_hub: bool, asked: &Value, labels: &Value| {
            let spec = json!({"hub": {"enabled": is_hub}, "monitors": {"selectors": [{"matchLabels": asked}]}});
            selected_by(spec, json!({}), labels.clone())
        };
        assert_eq!([by(true, &json!({}), &fleet), by(true, &team, &team), by(false, &fleet, &fleet)], [Ok(()); 3]);
        assert_eq!(by(true, &json!({}), &team), Err(Unselected::NotForAHub));
        assert_eq!(by(false, &json!({}), &fleet), Err(Unselected::ForAHub));
    }
}
