//! The limit behind a scrape's error, and whose it is.

use serde_json::Value;

use crate::monitors::{ENFORCED, Limits, amount_in};

const DROP_SERIES: &str = "Drop series with metricRelabelings";
const DROP_LABELS: &str = "Drop or shorten labels with metricRelabelings";

/// Prometheus's words, the monitor's field, and what helps.
const LIMITS: [(&str, &str, &str); 6] = [
    ("sample limit exceeded", "sampleLimit", DROP_SERIES),
    ("target_limit exceeded", "targetLimit", "Select fewer targets"),
    ("label_limit exceeded", "labelLimit", DROP_LABELS),
    ("label_name_length_limit exceeded", "labelNameLengthLimit", DROP_LABELS),
    ("label_value_length_limit exceeded", "labelValueLengthLimit", DROP_LABELS),
    ("body size limit exceeded", "bodySizeLimit", "Make the target expose less"),
];

/// A sentence that names the limit, and the fix.
pub fn hit(error: &str, job: &Value, enforced: &Limits) -> Option<(String, String)> {
    let (_, field, remedy) = LIMITS.into_iter().find(|(words, ..)| error.contains(words))?;
    let amount = amount_in(job.as_object()?, field)?;
    Some(if enforced.amount(field) == Some(amount) {
        let fix = format!("{remedy}, or ask whoever runs the cluster for a higher limit or an exemption");
        (format!("{ENFORCED}.{field} is {amount}"), fix)
    } else {
        (format!("spec.{field} is {amount}"), format!("{remedy}, or raise spec.{field}"))
    })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::validate;

    #[test]
    fn a_limit_is_the_clusters_only_where_the_monitor_asks_for_no_less() {
        let spec = json!({"monitors": {"enforced": {"sampleLimit": 100, "bodySizeLimit": "1KB"}}});
        let enforced = Limits::of(&validate::read(&spec).unwrap());
        let named = |error, job: Value| hit(error, &job, &enforced).map(|(limit, _)| limit).unwrap_or_default();
        assert_eq!(
            named("sample limit exceeded", json!({"sample_limit": 100})),
            "monitors.enforced.sampleLimit is 100"
        );
        assert_eq!(named("sample limit exceeded", json!({"sample_limit": 5})), "spec.sampleLimit is 5");
        let size = named("body size limit exceeded", json!({"body_size_limit": "1024B"}));
        assert_eq!([size, named("connection refused", json!({}))], ["monitors.enforced.bodySizeLimit is 1024", ""]);
    }
}
