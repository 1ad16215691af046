//! A ServiceMonitor's job, cut into its name, its selector, and the rest, which its pool's members have in common.

use serde_json::json;

use crate::model::discovered::{DiscoveredLabels, SERVICE_LABEL};
use crate::model::short_hash;
use crate::monitors::compiled::Job;
use crate::monitors::object::MERGED;
use crate::monitors::relabel;
use crate::syntax::yaml::{first_item, flow_string, to_flow};

const KIND: &str = "serviceMonitor/";
const NAME: &str = "job_name: ";
const RELABELINGS: &str = "relabel_configs: [";
/// So that the regex of a pool stays within what Prometheus takes.
const LONGEST_SELECTOR: usize = 256;

/// A job with any other field stays alone. A limit on targets counts for a whole pool. Credentials would be hashed into
/// the pool's name, so that each rotation would restart its scrapes.
const SHARED_FIELDS: [&str; 25] = [
    "always_scrape_classic_histograms",
    "body_size_limit",
    "convert_classic_histograms_to_nhcb",
    "enable_compression",
    "enable_http2",
    "fallback_scrape_protocol",
    "follow_redirects",
    "honor_labels",
    "honor_timestamps",
    "keep_dropped_targets",
    "kubernetes_sd_configs",
    "label_limit",
    "label_name_length_limit",
    "label_value_length_limit",
    "metric_relabel_configs",
    "metrics_path",
    "native_histogram_bucket_limit",
    "native_histogram_min_bucket_factor",
    "sample_limit",
    "scheme",
    "scrape_interval",
    "scrape_native_histograms",
    "scrape_protocols",
    "scrape_timeout",
    "track_timestamps_staleness",
];

pub struct Member {
    pub shape: Shape,
    pub selector: Selector,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Shape {
    namespace: String,
    before_name: String,
    /// Up to the first relabeling.
    after_name: String,
    /// The Service's labels that the selector reads.
    labels: Vec<String>,
    other_relabelings: String,
}

/// For each of a shape's labels, its escaped values with `|` between them.
#[derive(Clone)]
pub struct Selector(Vec<String>);

impl Member {
    pub fn of(job: &Job) -> Option<Self> {
        let text = job.name().starts_with(KIND).then(|| job.open_text())?;
        let (mut shape, _) = Shape::cut(&text).filter(|_| !text.contains(relabel::SAVED_JOB_NAME))?;
        let mut patterns = Vec::new();
        while let Some((labels, pattern, rest)) = keep_step(&shape.other_relabelings)
            && labels.starts_with(SERVICE_LABEL)
            && !labels.contains(',')
            && pattern.chars().all(|c| c.is_ascii_alphanumeric() || "-_.\\|".contains(c))
        {
            shape.labels.push(labels.to_owned());
            patterns.push(pattern);
            shape.other_relabelings = rest.to_owned();
        }
        let length: usize = patterns.iter().map(String::len).sum();
        (1..=LONGEST_SELECTOR).contains(&length).then_some(Self { shape, selector: Selector(patterns) })
    }

    pub fn selects(&self, target: &DiscoveredLabels) -> bool {
        self.shape.labels.iter().zip(&self.selector.0).all(|(label, pattern)| {
            let found = target.of_service.iter().find(|(name, _)| name == label);
            found.is_some_and(|(_, value)| pattern.split('|').any(|it| it.replace('\\', "") == *value))
        })
    }
}

impl Shape {
    /// Also returns the job's name. Every relabeling is still among the others.
    fn cut(text: &str) -> Option<(Self, String)> {
        let (mut rest, mut name) = (text.strip_prefix('{')?, None);
        while !rest.starts_with(RELABELINGS) {
            let (field, next) = first_item(rest)?;
            if let Some(value) = field.strip_prefix(NAME) {
                let start = text.len() - rest.len() + NAME.len();
                name = Some(start..start + value.len());
            } else if !SHARED_FIELDS.contains(&field.split_once(':')?.0) {
                return None;
            }
            rest = next;
        }
        let (span, relabelings) = (name?, text.len() - rest.len() + RELABELINGS.len());
        let name = flow_string(&text[span.clone()])?;
        let shape = Self {
            namespace: name.strip_prefix(KIND)?.split('/').next()?.to_owned(),
            before_name: text[..span.start].to_owned(),
            after_name: text[span.end..relabelings].to_owned(),
            labels: Vec::new(),
            other_relabelings: text[relabelings..].to_owned(),
        };
        Some((shape, name))
    }

    /// The reverse of [`Self::merged_text`]. None for a job that is no pool.
    pub fn of_pool(text: &str) -> Option<(Self, Vec<Selector>)> {
        let (shape, name) = Self::cut(Some(text).filter(|text| text.contains(MERGED))?)?;
        let (labels, pattern, rest) = keep_step(&shape.other_relabelings).filter(|_| name.contains(MERGED))?;
        let (labels, other_relabelings) = (labels.split(',').map(String::from).collect(), rest.to_owned());
        let selector = |text: &str| Selector(text.split(");(?:").map(String::from).collect());
        let selectors = pattern.strip_prefix("(?:")?.strip_suffix(')')?.split(")|(?:").map(selector).collect();
        Some((Self { labels, other_relabelings, ..shape }, selectors))
    }

    /// It stays the same while members come and go. Job names must differ between the Secrets.
    pub fn pool(&self, slot: usize) -> String {
        let Self { namespace, before_name, after_name, labels, other_relabelings } = self;
        let hash = short_hash(format!("{before_name}{after_name}{}{other_relabelings}", labels.join(",")), 10);
        format!("{KIND}{namespace}/{MERGED}/{slot:02}-{hash}")
    }

    pub fn merged_text(&self, name: &str, selectors: &[Selector]) -> String {
        let alternatives = Vec::from_iter(selectors.iter().map(|selector| format!("(?:{})", selector.0.join(");(?:"))));
        let labels = Vec::from_iter(self.labels.iter().map(String::as_str));
        self.text(name, [(&labels[..], &*alternatives.join("|"))])
    }

    pub fn own_text(&self, name: &str, selector: &Selector) -> String {
        let labels = Vec::from_iter(self.labels.iter().map(String::as_str));
        self.text(name, labels.chunks(1).zip(selector.0.iter().map(String::as_str)))
    }

    fn text<'a>(&self, name: &str, keeps: impl IntoIterator<Item = (&'a [&'a str], &'a str)>) -> String {
        let step = |(labels, pattern)| to_flow(&relabel::filter("keep", labels, pattern)) + ",";
        let (name, steps) = (to_flow(&json!(name)), String::from_iter(keeps.into_iter().map(step)));
        format!("{}{name}{}{steps}{}", self.before_name, self.after_name, self.other_relabelings)
    }
}

/// If the first relabeling keeps targets: its labels with commas between them, its regex, and the other relabelings.
fn keep_step(relabelings: &str) -> Option<(&str, String, &str)> {
    let (step, rest) = first_item(relabelings)?;
    let (pattern, labels) = first_item(step.strip_prefix("{action: keep,regex: ")?)?;
    Some((labels.strip_prefix("source_labels: [")?.strip_suffix("]}")?, flow_string(pattern)?, rest))
}
