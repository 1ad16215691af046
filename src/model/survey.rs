//! What a Prometheus says of its targets, rules and alerts, in a form in which two can be compared.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use url::{Position, Url};

use super::StringMap;
use super::discovered::{DiscoveredLabels, Scraped};

pub const TARGETS_PATH: &str = "/api/v1/targets?state=active";
pub const RULES_PATH: &str = "/api/v1/rules";

#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Survey {
    pub targets: Vec<Target>,
    pub rules: Vec<Rule>,
    /// Those that are pending or firing.
    pub alerts: Vec<Alert>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Target {
    pub scrape_pool: String,
    /// Without its user and parameters, which may be secret.
    pub scrape_url: String,
    pub labels: StringMap,
    pub health: String,
    #[serde(skip_serializing)]
    pub discovered_labels: DiscoveredLabels,
}

impl Scraped for Target {
    fn origin(&mut self) -> (&mut String, &DiscoveredLabels) {
        (&mut self.scrape_pool, &self.discovered_labels)
    }
}

#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Rule {
    pub group: String,
    pub name: String,
    pub health: String,
    #[serde(skip_serializing)]
    pub query: String,
    #[serde(skip_serializing)]
    alerts: Option<Vec<Alert>>,
}

#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Alert {
    pub labels: StringMap,
    pub state: String,
}

/// The `data` of a reply from either path.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Reply {
    active_targets: Vec<Target>,
    groups: Vec<Group>,
}

#[derive(Deserialize)]
struct Group {
    name: String,
    rules: Option<Vec<Rule>>,
}

impl Survey {
    /// Takes in one program's reply. A rule that another shard has too counts once, and fails if it does on either.
    pub fn add(&mut self, reply: Reply) {
        let targets = reply.active_targets.into_iter();
        self.targets.extend(targets.map(|target| Target { scrape_url: bare(&target.scrape_url), ..target }));
        let known = BTreeSet::from_iter(self.rules.iter().map(|rule| (rule.group.clone(), rule.name.clone())));
        for Group { name: group, rules } in reply.groups {
            for mut rule in rules.unwrap_or_default() {
                self.alerts.extend(rule.alerts.take().unwrap_or_default());
                if !known.contains(&(group.clone(), rule.name.clone())) {
                    self.rules.push(Rule { group: group.clone(), ..rule });
                } else if rule.health == "err" {
                    let same = self.rules.iter_mut().filter(|same| same.group == group && same.name == rule.name);
                    same.for_each(|same| same.health.clone_from(&rule.health));
                }
            }
        }
    }
}

/// A URL without its user and parameters.
pub fn bare(url: &str) -> String {
    let shorten = |url: Url| format!("{}://{}", url.scheme(), &url[Position::BeforeHost..Position::AfterPath]);
    Url::parse(url).map(shorten).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use serde_json::{from_value, json};

    use super::*;

    #[test]
    fn shards_add_up_and_no_credential_of_a_target_is_kept() {
        let mut survey = Survey::default();
        for health in ["ok", "err"] {
            let rules = json!([{"name": "Down", "health": health, "alerts": [{"state": "firing"}]}]);
            let targets = json!([{"scrapeUrl": "http://me:hunter2@a.test:81/metrics?key=hunter2"}]);
            survey
                .add(from_value(json!({"activeTargets": targets, "groups": [{"name": "g", "rules": rules}]})).unwrap());
        }
        assert_eq!(survey.targets[1].scrape_url, "http://a.test:81/metrics");
        assert_eq!(json!(survey.rules), json!([{"group": "g", "name": "Down", "health": "err"}]));
        assert_eq!(survey.alerts.len(), 2);
    }
}
