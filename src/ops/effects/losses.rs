//! The samples that a change would delete, or no longer show or send.

use serde_json::Value;
use url::Url;

use crate::model::clip;
use crate::model::object::text;
use crate::model::spec::Spec;
use crate::render::size_limit;
use crate::syntax::duration;

/// `before` is None for an install, which may find the volumes of an earlier one.
pub fn of_samples(before: Option<&Spec>, after: &Spec, has_volumes: bool) -> Vec<String> {
    let (old, new, mut losses) = (before.map(|before| &before.storage), &after.storage, Vec::new());
    let (old_bucket, old_period) = (old.and_then(|old| old.bucket()), old.and_then(|old| old.retention()));
    if let Some(period) = new.retention() {
        let age = duration::format(period);
        if (before.is_some() || has_volumes) && old_period.is_none_or(|old| period < old) {
            losses.push(format!("samples older than {age} will be deleted"));
        }
        if let Some(bucket) = new.bucket().filter(|bucket| old_bucket.as_ref() != Some(bucket)) {
            losses.push(format!(
                "whatever blocks {bucket} already holds, the Compactor will delete those older than {age}, whoever \
                 wrote them"
            ));
        }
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
    if after.prometheus.shards < before.prometheus.shards {
        losses.push("the recent samples of removed shards stay on their volumes, and are no longer queried".into());
    }
    if before.uses_ruler() && !after.uses_ruler() {
        losses.push("the series that Thanos Ruler has recorded stay on its volume, and are no longer queried".into());
    }
    losses
}

/// Takes the smallest volume before and after, which a new replica or shard can lower.
pub fn of_size_limit(before: Option<u64>, after: Option<u64>) -> Option<String> {
    let (before, after) = (size_limit(before?) >> 20, size_limit(after?) >> 20);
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
    fn a_retention_reaches_what_a_bucket_or_a_volume_already_holds() {
        let bucket = spec("storage", json!({"backend": "gcs", "gcs": {"bucketName": "b"}, "retentionPeriod": "7d"}));
        let [only] = &of_samples(None, &bucket, false)[..] else { panic!() };
        assert!(only.contains("gcs bucket b already holds") && only.contains("older than 7d"), "{only}");
        assert!(of_samples(Some(&bucket), &bucket, true).is_empty());
        let local = spec("storage", json!({"retentionPeriod": "7d"}));
        assert_eq!([false, true].map(|has_volumes| of_samples(None, &local, has_volumes).len()), [0, 1]);
        assert!(of_size_limit(Some(10 << 30), Some(5 << 30)).unwrap().contains("from 8192 MiB to 4096 MiB"));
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
}
