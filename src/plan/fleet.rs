//! The spec as it is carried out: with what being a hub implies, or with what a member's hub has asked for.

use serde_json::json;

use crate::fault::Faults;
use crate::mirror::Mirror;
use crate::model::cluster::ClusterId;
use crate::model::diff::set_path;
use crate::model::environment::Environment;
use crate::model::fleet::OUT_OF_ORDER_WINDOW;
use crate::model::fleet::link::{self, Link};
use crate::model::fleet::settings::MemberSettings;
use crate::model::spec::Spec;
use crate::model::status::{Problem, UPSTREAM_SETTINGS};
use crate::validate;

/// Changes a valid spec in memory; nothing of this is stored. Returns why a hub's settings were left out.
pub fn lay_over(mirror: &Mirror, id: &ClusterId, spec: &mut Spec) -> Option<Problem> {
    if spec.hub.enabled {
        as_hub(spec);
    }
    let link = link_of(mirror, id).filter(|_| spec.upstream.is_set())?;
    let faults = as_member(spec, id, &link, &mirror.environment).err()?;
    let message = format!("a setting of the hub is left out, because it doesn't fit this cluster: {faults}");
    Some(Problem::stalled(UPSTREAM_SETTINGS, "SettingsRefused", message))
}

/// The same for a caller that reports no problems.
pub fn carried_out(mirror: &Mirror, id: &ClusterId, mut spec: Spec) -> Spec {
    lay_over(mirror, id, &mut spec);
    spec
}

/// None before a join, and after leaving.
pub fn link_of(mirror: &Mirror, id: &ClusterId) -> Option<Link> {
    Link::stored_in(&*mirror.store.get(&link::secret_key(id))?).filter(|link| !link.has_left)
}

/// The Kubernetes cluster that a hub runs in joins like any other, so the hub doesn't scrape it.
fn as_hub(spec: &mut Spec) {
    let scrape = &mut spec.prometheus.scrape;
    (scrape.api_server, scrape.kubelet, scrape.cadvisor, scrape.probes) = (false, false, false, Some(false));
    let (dns, proxy, etcd) = (&mut scrape.core_dns, &mut scrape.kube_proxy, &mut scrape.etcd);
    for job in [dns, proxy, etcd, &mut scrape.scheduler, &mut scrape.controller_manager] {
        job.enabled = Some(false);
    }
    if !spec.storage.has_bucket() {
        spec.prometheus.enable_remote_write_receiver = true;
        // Without it, one late sample would cost a member its whole request.
        if spec.prometheus.out_of_order_time_window.is_empty() {
            spec.prometheus.out_of_order_time_window = OUT_OF_ORDER_WINDOW.into();
        }
    }
}

fn as_member(spec: &mut Spec, id: &ClusterId, link: &Link, environment: &Environment) -> Result<(), Faults> {
    let faults =
        if link.may_manage(&spec.upstream) { manage(spec, &link.settings, environment) } else { Faults::default() };
    let entry = link.remote_write(id, &spec.upstream);
    spec.prometheus.remote_write.extend(entry);
    faults.or(())
}

/// One at a time, so that a setting which doesn't fit takes down nothing that the others have deployed.
fn manage(spec: &mut Spec, settings: &MemberSettings, environment: &Environment) -> Faults {
    let interval = Some(&settings.scrape_interval).filter(|interval| !interval.is_empty());
    let fields = [
        ("prometheus.enabled", json!(settings.monitoring)),
        ("alerting.enabled", json!(settings.alerting)),
        ("nodeExporter.enabled", json!(settings.node_exporter)),
        ("kubeStateMetrics.enabled", json!(settings.kube_state_metrics)),
        ("prometheus.scrapeInterval", json!(interval)),
    ];
    let mut faults = Faults::default();
    for (path, value) in fields.into_iter().filter(|(_, value)| !value.is_null()) {
        let mut changed = json!(spec);
        set_path(&mut changed, path, Some(value));
        match validate::parse(&changed, environment) {
            Ok(valid) => *spec = valid,
            Err(found) => faults.extend(found),
        }
    }
    faults
}

#[cfg(test)]
mod tests {
    use serde_json::Value;

    use super::*;
    use crate::model::testing::cluster;

    fn member(spec: Value, send: bool, settings: Value) -> (Spec, Result<(), Faults>) {
        let settings = serde_json::from_value(settings).unwrap();
        let link = Link {
            url: "https://hub.test".into(),
            member: "east".into(),
            token_secret: "t".into(),
            send,
            settings,
            ..Link::default()
        };
        let mut spec = validate::read(&spec).unwrap();
        let outcome = as_member(&mut spec, &cluster(), &link, &Environment::default());
        (spec, outcome)
    }

    #[test]
    fn only_a_managed_member_takes_more_than_the_filters() {
        let settings = json!({"monitoring": false, "alerting": false, "drop": ["go_.*", "(?i)a"]});
        let with = |managed| json!({"upstream": {"tokenSecret": "t", "managed": managed}});
        let (unmanaged, _) = member(with(false), true, settings.clone());
        assert!(unmanaged.prometheus.enabled);
        assert_eq!(unmanaged.prometheus.remote_write[0]["writeRelabelConfigs"][0]["regex"], "(?:go_.*)|(?:(?i)a)");
        let for_another_hub = json!({"upstream": {"tokenSecret": "other", "managed": true}});
        assert!(member(for_another_hub, true, settings.clone()).0.prometheus.enabled);
        assert!(member(with(true), true, settings).0.is_withdrawn());
    }

    #[test]
    fn settings_that_would_make_the_spec_invalid_are_left_out_and_samples_go_on() {
        let own = json!({"upstream": {"tokenSecret": "t", "managed": true}, "prometheus": {"scrapeTimeout": "20s"}});
        let (spec, outcome) = member(own, true, json!({"scrapeInterval": "5s", "alerting": true}));
        assert!(spec.alerting.enabled);
        assert!(outcome.unwrap_err().to_string().starts_with("prometheus.scrapeTimeout"));
        assert_eq!((&*spec.prometheus.scrape_interval, spec.prometheus.remote_write.len()), ("30s", 1));
    }

    #[test]
    fn a_closed_gate_removes_only_the_write_to_the_hub() {
        let own = json!({"upstream": {"tokenSecret": "t"}, "prometheus": {"remoteWrite": [{"url": "http://a"}]}});
        assert_eq!(member(own.clone(), false, json!({})).0, validate::read(&own).unwrap());
    }
}
