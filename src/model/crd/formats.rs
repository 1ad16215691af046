//! The rules by which the API server refuses a bad duration, size or name. Each accepts all that the validator does.

use serde_json::{Value, json};

use crate::model::storage::BARE_NAME;

/// Kubernetes prices a rule by the longest text and list that it could meet.
const LONGEST_TEXT: usize = 253;
const LONGEST_LIST: usize = 256;

struct Format {
    pattern: &'static str,
    message: &'static str,
    /// `[]` stands for each item of a list.
    fields: &'static str,
}

const DURATION: Format = Format {
    pattern: "[[:space:]]*(0|(([0-9]+[.]?[0-9]*|[.][0-9]+)([nuµμm]?s|[mhdwy]))+)[[:space:]]*",
    message: "must be a number with a unit (ms, s, m, h, d, w or y), such as 30s or 15d",
    fields: "storage.retentionPeriod prometheus.scrapeInterval alerting.retention exporters.[].scrapeInterval \
        prometheus.evaluationInterval prometheus.scrapeTimeout prometheus.retention prometheus.outOfOrderTimeWindow \
        prometheus.query.timeout prometheus.query.lookbackDelta thanos.compactor.retention.raw \
        thanos.compactor.retention.fiveMinutes thanos.compactor.retention.oneHour \
        hub.memberDefaults.scrapeInterval storage.swift.connectTimeout storage.swift.requestTimeout \
        storage.s3.http.idleConnTimeout storage.s3.http.responseHeaderTimeout storage.s3.http.tlsHandshakeTimeout \
        storage.s3.http.expectContinueTimeout storage.azure.http.idleConnTimeout \
        storage.azure.http.responseHeaderTimeout storage.azure.http.tlsHandshakeTimeout \
        storage.azure.http.expectContinueTimeout",
};

const SIZE: Format = Format {
    pattern: "[+]?([0-9]+[.]?[0-9]*|[.][0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][-+]?[0-9]+)?",
    message: "must be a Kubernetes quantity, such as 20Gi",
    fields: "storage.volumeSize alerting.volumeSize grafana.volumeSize thanos.store.volumeSize \
        thanos.compactor.volumeSize thanos.ruler.volumeSize thanos.ingester.volumeSize",
};

const NAME: Format = Format {
    pattern: "[a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*",
    message: "must be a name of lower-case letters, digits, '-' and '.', with a letter or digit at both ends",
    fields: "storage.storageClass storage.credentialsSecret prometheus.additionalScrapeConfigsSecret \
        alerting.configSecret grafana.ingressClassName grafana.tlsSecret imagePullSecrets.[] \
        storage.objstoreSecret.name storage.s3.http.caSecret storage.azure.http.caSecret grafana.envFromSecret \
        alerting.storageClass grafana.storageClass thanos.store.storageClass thanos.compactor.storageClass \
        thanos.ruler.storageClass prometheus.secrets.[] alerting.secrets.[] grafana.secrets.[] thanos.secrets.[] \
        prometheus.ingress.tlsSecret alerting.ingress.tlsSecret grafana.ingress.tlsSecret \
        thanos.query.ingress.tlsSecret thanos.ingester.storageClass upstream.tokenSecret \
        exporters.[].serviceAccountName autoscalers.[].target.name autoscalers.[].source.secret \
        prometheus.priorityClassName alerting.priorityClassName grafana.priorityClassName thanos.priorityClassName \
        nodeExporter.priorityClassName kubeStateMetrics.priorityClassName exporters.[].priorityClassName",
};

const SHORT_NAME: Format = Format {
    pattern: "[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?",
    message: "must be a name of up to 63 lower-case letters, digits and '-', with a letter or digit at both ends",
    fields: "exporters.[].name autoscalers.[].name monitors.fileAccessNamespaces.[] alerting.alertmanagers.[].name \
        alerting.alertmanagers.[].namespace alerting.alertmanagers.[].port",
};

const BUCKET: Format = Format {
    pattern: "[^/[:space:]]+",
    message: BARE_NAME,
    fields: "storage.s3.bucketName storage.gcs.bucketName storage.azure.containerName",
};

impl Format {
    /// The validator decides whether a field may be empty.
    fn regex(&self) -> String {
        format!("^({})?$", self.pattern)
    }
}

/// The same schema with the rules.
pub fn added_to(spec: &Value) -> Value {
    let mut spec = spec.clone();
    add_rules(&mut spec);
    add_patterns(&mut spec);
    spec
}

/// Inside the objects whose fields the schema doesn't spell out. CEL can't see into those.
fn add_patterns(schema: &mut Value) {
    for (name, field) in schema.get_mut("properties").and_then(Value::as_object_mut).into_iter().flatten() {
        let value = |format: Format| json!({"x-kubernetes-preserve-unknown-fields": true, "pattern": format.regex()});
        match name.as_str() {
            "resources" => {
                let amounts = json!({"type": "object", "additionalProperties": value(SIZE)});
                field["properties"] = json!({"limits": amounts, "requests": amounts});
            }
            "remoteWrite" => field["items"]["properties"] = json!({"remoteTimeout": value(DURATION)}),
            _ if field["type"] == "array" => add_patterns(&mut field["items"]),
            _ => add_patterns(field),
        }
    }
}

fn add_rules(spec: &mut Value) {
    for format in [DURATION, SIZE, NAME, SHORT_NAME, BUCKET] {
        for path in format.fields.split_whitespace() {
            let field = path.split('.').fold(&mut *spec, |schema, part| match part {
                "[]" => {
                    schema["maxItems"] = json!(LONGEST_LIST);
                    &mut schema["items"]
                }
                name => &mut schema["properties"][name],
            });
            debug_assert_eq!(field["type"], "string", "{path}");
            field["maxLength"] = json!(LONGEST_TEXT);
            let rule = format!("self.matches('{}')", format.regex());
            field["x-kubernetes-validations"] = json!([{"rule": rule, "message": format.message}]);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::syntax::{duration, names, size};

    #[test]
    fn a_rule_accepts_all_that_the_validator_does_and_refuses_the_usual_mistakes() {
        type Validator = fn(&str) -> bool;
        let cases: [(Format, Validator, &str, &str); 4] = [
            (
                DURATION,
                |text| duration::parse_lenient(text.trim()).is_ok(),
                "0 1 \n . s ms \u{b5}s us d y h",
                "30 days",
            ),
            (SIZE, |text| size::quantity_bytes(text).is_ok(), "0 1 . + - e E k K i G m", "20GB"),
            (NAME, |text| names::dns_subdomain(text).is_ok(), "a 0 - . A _", "My_Secret"),
            (SHORT_NAME, |text| names::dns_label(text).is_ok(), "a 0 - . A _", "a.b"),
        ];
        let mut rng = fastrand::Rng::with_seed(1);
        for (format, is_valid, pieces, mistake) in cases {
            let (rule, pieces) = (regex::Regex::new(&format.regex()).unwrap(), Vec::from_iter(pieces.split(' ')));
            for _ in 0..20_000 {
                let text = String::from_iter((0..rng.usize(1..7)).map(|_| pieces[rng.usize(..pieces.len())]));
                assert!(rule.is_match(&text) || !is_valid(&text), "{text}");
            }
            assert!(!rule.is_match(mistake));
        }
    }
}
