//! Thanos: the sidecar and Query, with a bucket Store Gateway and Compactor, with shards Ruler, and on a hub Receive.

pub mod bucket_readers;
pub mod common;
pub mod query;
pub mod receive;
pub mod ruler;

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use crate::model::kinds;
    use crate::model::object::Object;
    use crate::render::Inputs;
    use crate::render::pod::merged;
    use crate::render::testing::{named, rendered_with};

    fn s3(more: Value) -> Value {
        merged(json!({"backend": "s3", "s3": {"endpoint": "s3.test", "bucketName": "b", "accessKeyID": "k"}}), more)
    }

    fn objects(spec: Value, key: &str) -> Vec<Object> {
        let mut inputs = Inputs::default();
        inputs.credentials.set("secretAccessKey", key);
        rendered_with(spec, &inputs)
    }

    #[test]
    fn only_another_key_rolls_and_only_what_uses_it() {
        let with = |secret: &str, key| {
            let storage = s3(json!({"credentialsSecret": secret}));
            objects(json!({"storage": storage, "prometheus": {"shards": 2}, "alerting": {"enabled": true}}), key)
        };
        assert_eq!(with("one", "old"), with("two", "old"));
        let (before, after) = (with("one", "old"), with("one", "new"));
        let changed: Vec<_> = after.iter().filter(|object| !before.contains(object)).map(Object::name).collect();
        let expected =
            ["thanos-bucket", "prometheus", "prometheus-shard-1", "thanos-store", "thanos-compactor", "thanos-ruler"]
                .map(|name| format!("main-{name}"));
        assert_eq!(changed, expected);
    }

    #[test]
    fn a_short_retention_turns_downsampling_off() {
        let arguments = |period: &str| {
            let all = objects(json!({"storage": s3(json!({"retentionPeriod": period}))}), "key");
            named(&all, kinds::STATEFUL_SET, "thanos-compactor")["spec"]["template"]["spec"]["containers"][0]["args"]
                .to_string()
        };
        assert!(arguments("9d").contains("--downsampling.disable"));
        assert!(!arguments("10d").contains("--downsampling.disable"));
        assert!(arguments("10d").contains("--retention.resolution-1h=10d"));
        assert!(!arguments("").contains("--retention"));
    }

    #[test]
    fn an_autoscaler_owns_the_replicas_of_query() {
        let replicas = |target: &str| {
            let autoscalers = json!([{"name": "a", "target": {"name": target}}]);
            let all = objects(json!({"storage": s3(json!({})), "autoscalers": autoscalers}), "key");
            named(&all, kinds::DEPLOYMENT, "thanos-query")["spec"].get("replicas").cloned()
        };
        assert_eq!((replicas("main-thanos-query"), replicas("web")), (None, Some(json!(1))));
    }
}
