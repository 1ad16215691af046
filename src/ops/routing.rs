//! What Alertmanager makes of the AlertmanagerConfigs, and of one alert.

use super::audience::Audience;
use super::{Error, Ops, Result};
use crate::fault::Faults;
use crate::model::StringMap;
use crate::model::cluster::ClusterId;
use crate::model::component::Component;
use crate::monitors::routing::{self, Destination};
use crate::plan::{self, Routed};
use crate::render::Stack;
use crate::render::alertmanager::bundle::main_file;
use crate::render::alertmanager::copy::ConfigCopy;

const MOST_LABELS: usize = 100;
const MOST_LABEL_BYTES: usize = 16 << 10;

pub(super) struct Routing {
    /// None while they can't be listed.
    pub objects: Option<Vec<Routed>>,
    pub config: ConfigCopy,
}

#[derive(Default)]
pub struct Notifications {
    /// Each with the AlertmanagerConfig that its receiver comes from, as `NAMESPACE/NAME`, or else an empty text.
    pub destinations: Vec<(Destination, String)>,
    pub notes: Vec<String>,
}

impl Ops {
    pub(super) async fn routing(&self, stack: &Stack<'_>) -> Result<Routing> {
        let draft = plan::alertmanager::survey(&self.mirror, stack).await?;
        Ok(Routing { objects: draft.routing, config: draft.inputs.alertmanager })
    }

    /// Follows an alert through the last config that Alertmanager was seen to load.
    pub async fn explain_alert(
        &self,
        id: &ClusterId,
        labels: &StringMap,
        audience: &Audience,
    ) -> Result<Notifications> {
        check_labels(labels)?;
        let _compiling = self.compiles.take(audience).await;
        let running = self.running(id, audience).await?;
        if !Component::Alertmanager.runs(&running.spec) {
            let why = format!("cluster {id} runs no Alertmanager, so it has no routes to follow; set alerting.enabled");
            return Err(Error::Precondition(why));
        }
        let config = self.routing(&running.stack(id, &self.mirror)).await?.config;
        let mut answer = tokio::task::block_in_place(|| follow(&config, labels, audience))?;
        if audience.team().is_none() && !running.spec.alerting.alertmanagers.is_empty() {
            answer.notes.push("those in alerting.alertmanagers get it too, and have routes of their own".into());
        }
        if running.spec.takeover.side_by_side {
            answer.notes.push("the cluster runs beside an old stack, so it sends no alerts yet".into());
        }
        Ok(answer)
    }
}

fn check_labels(labels: &StringMap) -> std::result::Result<(), Faults> {
    let bytes: usize = labels.iter().map(|(name, value)| name.len() + value.len()).sum();
    if labels.is_empty() || labels.contains_key("") {
        return Err(Faults::one("labels", "needs at least one label, and a name for each, such as alertname"));
    }
    if labels.len() > MOST_LABELS || bytes > MOST_LABEL_BYTES {
        return Err(Faults::one(
            "labels",
            format!("takes at most {MOST_LABELS}, of {} KiB in all", MOST_LABEL_BYTES >> 10),
        ));
    }
    Ok(())
}

fn follow(config: &ConfigCopy, labels: &StringMap, audience: &Audience) -> Result<Notifications> {
    let mut answer = Notifications::default();
    let bundle = config.last_good.clone().unwrap_or_else(|| {
        answer.notes.push("no replica has been seen to load this config".into());
        config.mounted()
    });
    if audience.team().is_some() {
        answer.notes.push("only the receivers of this namespace are shown".into());
    } else if config.last_good.is_some() && config.with(&config.changes()) != bundle {
        answer.notes.push("a change of the config is not loaded yet, and is left out".into());
    }
    let found = routing::destinations(main_file(bundle.files()), labels);
    for mut destination in found.map_err(|why| Error::Precondition(format!("the routes can't be followed: {why}")))? {
        let owner = bundle.parts.keys().find(|id| destination.receiver.starts_with(&routing::prefix(id)));
        if audience.team().is_none() || owner.is_some_and(|id| audience.sees(id)) {
            destination.group_by.sort();
            let object = owner.map(|id| format!("{}/{}", id.namespace, id.name)).unwrap_or_default();
            answer.destinations.push((destination, object));
        }
    }
    Ok(answer)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::monitors::MonitorKind;
    use crate::render::alertmanager::MAIN_FILE;
    use crate::render::alertmanager::bundle::testing::{id, version};
    use crate::render::alertmanager::bundle::{Bundle, Parts};

    #[test]
    fn a_team_is_told_only_of_its_own_receivers() {
        let main = "route: {receiver: a, routes: [{receiver: ops}]}\nreceivers: [{name: a}, {name: ops}]";
        let parts = Parts::from([(id("shop", "web"), version(&id("shop", "web"), "hook"))]);
        let last_good = Some(Bundle::new([(MAIN_FILE.into(), main.into())].into(), parts));
        let (config, labels) =
            (ConfigCopy { last_good, ..ConfigCopy::default() }, [("namespace".into(), "shop".into())].into());
        let told = |audience| {
            let destinations = follow(&config, &labels, &audience).unwrap().destinations.into_iter();
            Vec::from_iter(destinations.map(|(destination, object)| format!("{} {object}", destination.receiver)))
        };
        assert_eq!(told(Audience::Platform), ["shop/web/hook shop/web", "ops "]);
        let kinds = vec![MonitorKind::AlertmanagerConfig];
        assert_eq!(told(Audience::Team { namespace: "shop".into(), kinds }), ["shop/web/hook shop/web"]);
    }
}
