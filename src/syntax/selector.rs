//! Kubernetes label selectors.

use std::collections::BTreeMap;
use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::names;
use crate::fault::Faults;

/// Selects the objects whose labels meet every requirement. An empty selector selects everything.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Selector {
    /// Labels that must have exactly these values.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub match_labels: BTreeMap<String, String>,
    /// Further requirements on labels.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub match_expressions: Vec<Requirement>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
pub struct Requirement {
    /// The label's key.
    pub key: String,
    /// How the label is compared.
    pub operator: Operator,
    /// The values for In and NotIn.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub values: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
pub enum Operator {
    In,
    NotIn,
    Exists,
    DoesNotExist,
}

impl Selector {
    pub fn matches(&self, labels: &BTreeMap<String, String>) -> bool {
        self.match_labels.iter().all(|(key, value)| labels.get(key) == Some(value))
            && self.match_expressions.iter().all(|requirement| requirement.matches(labels))
    }

    pub fn names(&self, key: &str) -> bool {
        self.match_labels.contains_key(key) || self.match_expressions.iter().any(|requirement| requirement.key == key)
    }

    pub fn is_empty(&self) -> bool {
        self.match_labels.is_empty() && self.match_expressions.is_empty()
    }

    pub fn validate(&self, path: &str, faults: &mut Faults) {
        for (key, value) in &self.match_labels {
            if faults.check(format!("{path}.matchLabels"), names::label_key(key)).is_some() {
                faults.check(format!("{path}.matchLabels.{key}"), names::label_value(value));
            }
        }
        for (index, Requirement { key, operator, values }) in self.match_expressions.iter().enumerate() {
            let path = format!("{path}.matchExpressions[{index}]");
            faults.check(format!("{path}.key"), names::label_key(key));
            match (matches!(operator, Operator::In | Operator::NotIn), values.is_empty()) {
                (true, true) => faults.add(format!("{path}.values"), format!("{operator:?} needs at least one value")),
                (false, false) => {
                    faults.add(format!("{path}.values"), format!("{operator:?} takes no values; remove them"));
                }
                _ => {}
            }
            for (index, value) in values.iter().enumerate() {
                faults.check(format!("{path}.values[{index}]"), names::label_value(value));
            }
        }
    }
}

impl Requirement {
    fn matches(&self, labels: &BTreeMap<String, String>) -> bool {
        let value = labels.get(&self.key);
        let listed = value.is_some_and(|value| self.values.contains(value));
        match self.operator {
            Operator::In => listed,
            Operator::NotIn => !listed,
            Operator::Exists => value.is_some(),
            Operator::DoesNotExist => value.is_none(),
        }
    }
}

/// The form that the `labelSelector` query parameter takes.
impl fmt::Display for Selector {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let labels = self.match_labels.iter().map(|(key, value)| format!("{key}={value}"));
        let expressions = self.match_expressions.iter().map(|Requirement { key, operator, values }| match operator {
            Operator::In => format!("{key} in ({})", values.join(",")),
            Operator::NotIn => format!("{key} notin ({})", values.join(",")),
            Operator::Exists => key.clone(),
            Operator::DoesNotExist => format!("!{key}"),
        });
        f.write_str(&labels.chain(expressions).collect::<Vec<_>>().join(","))
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{from_value, json};

    use super::*;

    #[test]
    fn absent_is_not_empty() {
        let selector: Selector = from_value(json!({
            "matchLabels": {"watched": ""},
            "matchExpressions": [{"key": "tier", "operator": "NotIn", "values": ["a", "b"]},
                                 {"key": "off", "operator": "DoesNotExist"}],
        }))
        .unwrap();
        let matches = |labels| selector.matches(&from_value(labels).unwrap());
        assert!(matches(json!({"watched": ""})) && matches(json!({"watched": "", "tier": "c"})));
        assert!(!matches(json!({})) && !matches(json!({"watched": "", "tier": "a"})));
        assert!(!matches(json!({"watched": "", "off": ""})));
        assert_eq!(selector.to_string(), "watched=,tier notin (a,b),!off");
    }

    #[test]
    fn names_each_fault() {
        let selector = json!({"matchLabels": {"a": "b c"}, "matchExpressions": [{"key": "", "operator": "In"}]});
        let mut faults = Faults::default();
        from_value::<Selector>(selector).unwrap().validate("s", &mut faults);
        let paths: Vec<_> = faults.iter().map(|fault| fault.path.as_str()).collect();
        assert_eq!(paths, ["s.matchLabels.a", "s.matchExpressions[0].key", "s.matchExpressions[0].values"]);
    }
}
