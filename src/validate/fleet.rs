//! The sections `hub` and `upstream`, and what a hub asks of a member.

use std::time::Duration;

use super::{each, interval, optional};
use crate::fault::Faults;
use crate::model::fleet::REPLICATION;
use crate::model::fleet::invitation::Invitation;
use crate::model::fleet::link::HUB_WRITE;
use crate::model::fleet::settings::{MemberSettings, any_of};
use crate::model::spec::Spec;
use crate::monitors::{PROXY_SCHEMES, check_authorities, check_relabelings, check_url};
use crate::syntax::write_request::CLUSTER_LABEL;
use crate::syntax::{duration, names, regex};

const MAX_INGESTERS: u32 = 100;
/// For each of `keep` and `drop`.
const MAX_PATTERN_BYTES: usize = 16 << 10;
/// What a member's Prometheus can still send after an outage.
const SHORTEST_WINDOW: Duration = Duration::from_secs(2 * 3600);

pub fn check(spec: &Spec, faults: &mut Faults) {
    faults.extend(member_settings(&spec.hub.member_defaults).under("hub.memberDefaults"));
    if spec.hub.enabled {
        not_on_a_hub(spec, faults);
        store(spec, faults);
    }
    upstream(spec, faults);
}

fn not_on_a_hub(spec: &Spec, faults: &mut Faults) {
    const ELSEWHERE: &str = "a hub takes none; set it on a MonitoringCluster of its own, which joins the hub";
    let prometheus = &spec.prometheus;
    let refused = [
        ("prometheus.shards", prometheus.shards > 1, "a hub has one; with a bucket, hub.ingesters spreads its samples"),
        ("exporters", !spec.exporters.is_empty(), ELSEWHERE),
        ("autoscalers", !spec.autoscalers.is_empty(), ELSEWHERE),
        (
            "prometheus.remoteWrite",
            !prometheus.remote_write.is_empty(),
            "a hub passes no samples on; set it on the members",
        ),
        ("upstream", spec.upstream.is_set(), "a hub can't be a member; join with another MonitoringCluster"),
        ("takeover.sideBySide", spec.takeover.side_by_side, ELSEWHERE),
        (
            "prometheus.externalLabels.cluster",
            prometheus.external_labels.contains_key(CLUSTER_LABEL),
            "on a hub this label names each series' member; choose another name",
        ),
    ];
    refused.into_iter().filter(|(_, is_set, _)| *is_set).for_each(|(path, _, why)| faults.add(path, why));
    let window = duration::parse_lenient(&prometheus.out_of_order_time_window);
    if window.is_ok_and(|window| window < SHORTEST_WINDOW) {
        faults.add("prometheus.outOfOrderTimeWindow", "must be at least 2h on a hub, so that members can catch up");
    }
}

fn store(spec: &Spec, faults: &mut Faults) {
    const SPLIT: &str = "without a bucket a hub is one Prometheus, because replicas would each get half of the samples";
    let ingesters = spec.hub.ingesters;
    if !spec.storage.has_bucket() {
        if spec.is_highly_available() {
            faults.add("mode", format!("{SPLIT}; use AllInOne, or give storage a bucket"));
        }
        if spec.prometheus.replicas > 1 {
            faults.add("prometheus.replicas", format!("{SPLIT}; use 1, or give storage a bucket"));
        }
        if ingesters > 0 {
            faults.add("hub.ingesters", "needs a bucket; remove it, or give storage one");
        }
    } else if !spec.is_highly_available() && ingesters > 1 {
        faults.add("hub.ingesters", "must be 1 with the mode AllInOne; for more, use HighlyAvailable");
    } else if spec.is_highly_available() && !(REPLICATION..=MAX_INGESTERS).contains(&spec.ingesters()) {
        let range = format!("between {REPLICATION} and {MAX_INGESTERS}");
        faults.add("hub.ingesters", format!("must be {range} with the mode HighlyAvailable, which keeps three copies"));
    }
}

fn upstream(spec: &Spec, faults: &mut Faults) {
    let upstream = &spec.upstream;
    optional("upstream.tokenSecret", &upstream.token_secret, names::dns_subdomain, faults);
    optional("upstream.proxyUrl", &upstream.proxy_url, |url| check_url(url, &PROXY_SCHEMES), faults);
    if !upstream.is_set() && *upstream != Default::default() {
        faults.add("upstream.tokenSecret", "is required; `narthex join` sets it");
    }
    let taken = spec.prometheus.remote_write.iter().position(|entry| entry["name"] == HUB_WRITE);
    if let Some(index) = taken.filter(|_| upstream.is_set()) {
        faults.add(format!("prometheus.remoteWrite[{index}].name"), "is that of the write to the hub; choose another");
    }
}

pub fn member_settings(settings: &MemberSettings) -> Faults {
    let mut faults = Faults::default();
    for (field, patterns) in [("keep", &settings.keep), ("drop", &settings.drop)] {
        faults.extend(filter(field, patterns));
    }
    if !settings.scrape_interval.is_empty() {
        interval("scrapeInterval", &settings.scrape_interval, &mut faults);
    }
    faults
}

fn filter(field: &str, patterns: &[String]) -> Faults {
    let joined = any_of(patterns);
    if joined.len() > MAX_PATTERN_BYTES {
        return Faults::one(field, format!("is longer than {} KiB; use fewer regexes", MAX_PATTERN_BYTES >> 10));
    }
    let mut faults = Faults::default();
    let one = |pattern: &str| match pattern {
        "" => Err("is empty, and matches no metric; remove it".to_owned()),
        pattern => regex::check(pattern),
    };
    each(field, patterns, one, &mut faults);
    if faults.is_empty() && !patterns.is_empty() {
        let step = serde_json::json!({"sourceLabels": ["__name__"], "regex": joined, "action": field});
        let mut together = Faults::default();
        check_relabelings(&[step], field, &mut together);
        together.iter().for_each(|fault| faults.add(field, &fault.message));
    }
    faults
}

/// Reads a token. The fault follows the name of the place that held it.
pub fn invitation(token: &[u8]) -> Result<Invitation, String> {
    let invitation = Invitation::read(token)?;
    let authorities = if invitation.ca.is_empty() { Ok(()) } else { check_authorities(&invitation.ca) };
    let checks = [intake_url(&invitation.url), names::dns_label(&invitation.member), authorities];
    let is_sound = checks.iter().all(Result::is_ok) && invitation.secret.bytes().all(|byte| byte.is_ascii_hexdigit());
    is_sound.then_some(invitation).ok_or("is altered; use what `narthex members invite NAME` prints on the hub".into())
}

pub fn intake_url(url: &str) -> Result<(), String> {
    check_url(url, &["https"])?;
    if url.contains(['@', '?', '#']) {
        return Err("must be https://HOST[:PORT][/PATH], without a user or parameters".into());
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::super::faulty_paths;

    fn hub(mut spec: Value) -> Vec<String> {
        spec["hub"]["enabled"] = json!(true);
        faulty_paths(spec)
    }

    #[test]
    fn a_hub_refuses_what_would_mix_with_its_members_series() {
        let prometheus = json!({
            "shards": 2, "remoteWrite": [{"url": "http://a"}], "externalLabels": {"cluster": "a"}, "outOfOrderTimeWindow": "1m",
        });
        assert_eq!(
            hub(json!({"prometheus": prometheus, "upstream": {"tokenSecret": "t"}})).join(" "),
            "prometheus.shards prometheus.remoteWrite upstream prometheus.externalLabels.cluster \
             prometheus.outOfOrderTimeWindow"
        );
        assert_eq!(hub(json!({})), [""; 0]);
    }

    #[test]
    fn the_store_and_the_mode_decide_how_many_ingesters_there_may_be() {
        let bucket = json!({"backend": "gcs", "gcs": {"bucketName": "b"}});
        let with =
            |mode, ingesters| hub(json!({"mode": mode, "storage": bucket, "hub": {"ingesters": ingesters}})).len();
        assert_eq!([0, 1, 2, 3].map(|ingesters| with("AllInOne", ingesters)), [0, 0, 1, 1]);
        assert_eq!([0, 1, 2, 3, 101].map(|ingesters| with("HighlyAvailable", ingesters)), [0, 1, 1, 0, 1]);
        assert_eq!(hub(json!({"mode": "HighlyAvailable", "hub": {"ingesters": 3}})), ["mode", "hub.ingesters"]);
    }

    #[test]
    fn a_members_settings_and_its_upstream_are_checked() {
        let defaults = json!({"keep": ["up", "(", "a)|(b", ""], "drop": ["a".repeat(20_000)], "scrapeInterval": "0s"});
        let fields = ["keep[1]", "keep[2]", "keep[3]", "drop", "scrapeInterval"];
        assert_eq!(
            hub(json!({"hub": {"memberDefaults": defaults}})),
            fields.map(|it| format!("hub.memberDefaults.{it}"))
        );
        assert_eq!(
            faulty_paths(json!({"upstream": {"proxyUrl": "ftp://a"}})),
            ["upstream.proxyUrl", "upstream.tokenSecret"]
        );
        let clash = json!({"upstream": {"tokenSecret": "t"}, "prometheus": {"remoteWrite": [{"name": "hub", "url": "http://a"}]}});
        assert_eq!(faulty_paths(clash), ["prometheus.remoteWrite[0].name"]);
    }
}
