//! The samples that a change would delete, or no longer show or send.

use serde_json::Value;
use url::Url;

use crate::model::clip;
use crate::model::component::Component;
use crate::model::object::text;
use crate::model::spec::Spec;
use crate::render::size_limit;
use crate::syntax::{duration, flags};

/// `before` is None for an install, which may find the volumes of an earlier one.
pub fn of_samples(before: Option<&Spec>, after: &Spec, has_volumes: bool) -> Vec<String> {
    let (new, old_bucket) = (&after.storage, before.and_then(|before| before.storage.bucket()));
    let mut losses = match before {
        _ if takes_over(before, after) => of_retentions(None, after),
        None if !has_volumes => Vec::new(),
        _ => of_retentions(before, after),
    };
    if takes_over(before, after) {
        let limit = size_limit(after, new.volume_bytes()) >> 20;
        losses
            .push(format!("where an old volume holds more than about {limit} MiB, its oldest samples will be deleted"));
    }
    let was_compacted =
        |bucket: &String| old_bucket.as_ref() == Some(bucket) && before.is_some_and(Spec::uses_compactor);
    if let Some(bucket) = new.bucket().filter(|bucket| after.uses_compactor() && !was_compacted(bucket))
        && let Some(age) = after.bucket_retentions().into_iter().flatten().min().map(duration::format)
    {
        losses.push(format!(
            "whatever blocks {bucket} already holds, the Compactor will delete those older than {age}, whoever wrote \
             them"
        ));
    }
    let Some(before) = before else { return losses };
    match old_bucket {
        Some(bucket) if new.bucket().as_ref() != Some(&bucket) => {
            losses.push(format!("the samples in {bucket} stay there, and are no longer queried"));
        }
        None if new.bucket().is_some() => {
            losses.push("samples already on the volumes may not be uploaded, and then go with local retention".into());
        }
        _ => {}
    }
    let folders = [
        ("samples", &before.storage.sub_path, &new.sub_path),
        ("silences", &before.alerting.sub_path, &after.alerting.sub_path),
    ];
    for (what, ..) in folders.into_iter().filter(|(_, old, new)| old != new) {
        losses.push(format!("the {what} in the folder of the present subPath stay there, and are no longer read"));
    }
    if after.prometheus.shards < before.prometheus.shards {
        losses.push("the recent samples of removed shards stay on their volumes, and are no longer queried".into());
    }
    if before.uses_ruler() && !after.uses_ruler() {
        losses.push("the series that Thanos Ruler has recorded stay on its volume, and are no longer queried".into());
    }
    losses
}

/// Whether Prometheus now gets the volumes of an old stack, whatever they hold.
fn takes_over(before: Option<&Spec>, after: &Spec) -> bool {
    let has_them = |spec: &Spec| Component::Prometheus.takes_over_volumes(spec) && !spec.takeover.side_by_side;
    has_them(after) && !before.is_some_and(has_them)
}

fn of_retentions(before: Option<&Spec>, after: &Spec) -> Vec<String> {
    let periods = |spec: &Spec| Vec::from_iter([spec.local_retention()].into_iter().chain(spec.bucket_retentions()));
    let places = [" on the volumes", " in the bucket", " at the resolution of 5m", " at the resolution of 1h"];
    let places = &places[..if after.uses_compactor() { 4 } else { 1 }];
    let (old, new) = (before.map_or(vec![None; 4], periods), periods(after));
    let shorter = |(index, place): (usize, &&'static str)| {
        Some((*place, new[index].filter(|new| old[index].is_none_or(|old| *new < old))?))
    };
    let mut shortened = Vec::from_iter(places.iter().enumerate().filter_map(shorter));
    if shortened.len() == places.len() && shortened.iter().all(|(_, period)| *period == shortened[0].1) {
        shortened = vec![("", shortened[0].1)];
    }
    let describe = |(place, period)| format!("samples{place} older than {} will be deleted", duration::format(period));
    let (old_flags, flags) = (before.map(retention_flags).unwrap_or_default(), retention_flags(after));
    let by_flag = flags.into_iter().filter(|flag| !old_flags.contains(flag));
    shortened
        .into_iter()
        .map(describe)
        .chain(by_flag.map(|flag| format!("{flag} in extraArgs may delete samples")))
        .collect()
}

fn retention_flags(spec: &Spec) -> Vec<&String> {
    let (prometheus, thanos) = (&spec.prometheus, &spec.thanos);
    let all = [&prometheus.extra_args, &thanos.extra_args, &thanos.compactor.extra_args, &thanos.ruler.extra_args];
    all.into_iter().flatten().filter(|flag| flags::name(flag).is_some_and(|name| name.contains("retention"))).collect()
}

/// Takes the limit before and after, which a new replica or shard can lower.
pub fn of_size_limit(before: Option<u64>, after: Option<u64>) -> Option<String> {
    let (before, after) = (before? >> 20, after? >> 20);
    (after < before).then(|| {
        format!("the size limit falls from {before} MiB to {after} MiB, and older samples past it will be deleted")
    })
}

pub fn of_remote_writes(before: &Spec, after: &Spec) -> Vec<String> {
    let entries = |spec: &Spec| if spec.prometheus.enabled { spec.prometheus.remote_write.clone() } else { Vec::new() };
    let (then, relabelings) = (entries(after), "writeRelabelConfigs");
    let judge = |old: Value| {
        let mut same = then.iter().filter(|new| new["url"] == old["url"]).peekable();
        if same.peek().is_none() {
            return Some(format!("no series would reach remote write {} at its present URL", title(&old)));
        }
        let sends_as_much = same.any(|new| new[relabelings] == old[relabelings] || new[relabelings].is_null());
        (!sends_as_much).then(|| {
            format!("series that the new {relabelings} drop would no longer reach remote write {}", title(&old))
        })
    };
    entries(before).into_iter().filter_map(judge).collect()
}

/// The rest of a URL may be a secret.
fn title(entry: &Value) -> String {
    let host = Url::parse(text(&entry["url"])).ok().and_then(|url| url.host_str().map(String::from));
    match text(&entry["name"]) {
        "" => host.unwrap_or_default(),
        name => format!("{:?}", clip(name, 100)),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::validate;

    fn spec(section: &str, fields: Value) -> Spec {
        validate::read(&json!({section: fields})).unwrap()
    }

    #[test]
    fn only_a_shorter_retention_or_another_bucket_loses_data() {
        let lost = |before, after| of_samples(Some(&spec("storage", before)), &spec("storage", after), true);
        assert_eq!(lost(json!({}), json!({"retentionPeriod": "720h"})), ["samples older than 30d will be deleted"]);
        assert!(lost(json!({"retentionPeriod": "1d"}), json!({})).is_empty());
        assert!(lost(json!({"backend": "gcs", "gcs": {"bucketName": "old"}}), json!({}))[0].contains("gcs bucket old"));
    }

    #[test]
    fn each_retention_is_judged_where_it_applies() {
        let with = |more: Value| {
            let mut spec = json!({"storage": {"backend": "gcs", "retentionPeriod": "30d"}});
            spec.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
            validate::read(&spec).unwrap()
        };
        let lost = |after: Value| of_samples(Some(&with(json!({}))), &with(after), true);
        assert_eq!(
            lost(json!({"prometheus": {"retention": "2d"}})),
            ["samples on the volumes older than 2d will be deleted"]
        );
        let resolutions = json!({"thanos": {"compactor": {"retention": {"raw": "7d", "oneHour": "0s"}}}});
        assert_eq!(lost(resolutions), ["samples in the bucket older than 7d will be deleted"]);
        assert!(
            lost(json!({"prometheus": {"extraArgs": ["--storage.tsdb.retention.time=3h"]}}))[0].contains("may delete")
        );
    }

    #[test]
    fn a_retention_reaches_what_a_bucket_or_a_volume_already_holds() {
        let bucket = spec("storage", json!({"backend": "gcs", "gcs": {"bucketName": "b"}, "retentionPeriod": "7d"}));
        let [only] = &of_samples(None, &bucket, false)[..] else { panic!() };
        assert!(only.contains("gcs bucket b already holds") && only.contains("older than 7d"), "{only}");
        assert!(of_samples(Some(&bucket), &bucket, true).is_empty());
        let local = spec("storage", json!({"retentionPeriod": "7d"}));
        assert_eq!([false, true].map(|has_volumes| of_samples(None, &local, has_volumes).len()), [0, 1]);
        assert!(of_size_limit(Some(8 << 30), Some(4 << 30)).unwrap().contains("from 8192 MiB to 4096 MiB"));
    }

    #[test]
    fn a_remote_write_that_goes_or_filters_anew_is_named_by_its_host() {
        let with = |entries: Value| spec("prometheus", json!({"remoteWrite": entries}));
        let plain = json!({"url": "https://a.test/push?key=hunter2"});
        let filtered = json!({"url": plain["url"], "writeRelabelConfigs": [{"action": "drop"}]});
        let lost = |before: &Value, after: Value| of_remote_writes(&with(json!([before])), &with(after));
        assert_eq!(lost(&plain, json!([])), ["no series would reach remote write a.test at its present URL"]);
        assert!(lost(&plain, json!([filtered]))[0].contains("no longer reach remote write a.test"));
        assert!(lost(&filtered, json!([plain])).is_empty() && lost(&filtered, json!([filtered])).is_empty());
    }

    #[test]
    fn a_retention_is_named_when_it_first_meets_an_old_stacks_data() {
        let at = |side_by_side: bool, compacts: bool| {
            let takeover = json!({"sideBySide": side_by_side, "claims": {"prometheus-0": "old"}});
            let storage = json!({"backend": "gcs", "gcs": {"bucketName": "b"}, "retentionPeriod": "7d"});
            let thanos = json!({"compactor": {"enabled": compacts}});
            validate::read(&json!({"takeover": takeover, "storage": storage, "thanos": thanos})).unwrap()
        };
        assert!(of_samples(None, &at(true, true), false).is_empty());
        let switched = of_samples(Some(&at(true, false)), &at(false, false), false);
        assert!(matches!(&switched[..], [time, size] if time.contains("older than 7d") && size.contains("8192 MiB")));
        assert!(of_samples(Some(&at(false, false)), &at(false, true), true)[0].contains("already holds"));
    }
}
