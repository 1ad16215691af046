//! Narthex's own metrics.

use std::sync::LazyLock;

use prometheus_client::encoding::text::encode;
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::metrics::histogram::{Histogram, exponential_buckets};
use prometheus_client::registry::Registry;

pub const CONTENT_TYPE: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";

pub type Labels = Vec<(&'static str, String)>;

pub struct Metrics {
    /// By `method` and `code`.
    pub calls: Family<Labels, Counter>,
    /// By `method`.
    pub call_seconds: Family<Labels, Histogram, fn() -> Histogram>,
    /// By `result`.
    pub reconciles: Family<Labels, Counter>,
    pub reconcile_seconds: Histogram,
    /// By `cluster` and `state`.
    pub monitors: Family<Labels, Gauge>,
    pub delivery_seconds: Histogram,
    pub leader: Gauge,
}

pub static METRICS: LazyLock<Metrics> = LazyLock::new(|| Metrics {
    calls: Family::default(),
    call_seconds: Family::new_with_constructor(seconds),
    reconciles: Family::default(),
    reconcile_seconds: seconds(),
    monitors: Family::default(),
    delivery_seconds: seconds(),
    leader: Gauge::default(),
});

fn seconds() -> Histogram {
    Histogram::new(exponential_buckets(0.001, 2.0, 17))
}

/// The metrics in OpenMetrics text.
pub fn text() -> String {
    let mut registry = Registry::with_prefix("narthex");
    registry.register("calls", "API calls", METRICS.calls.clone());
    registry.register("call_seconds", "Time to answer an API call", METRICS.call_seconds.clone());
    registry.register("reconciles", "Reconciles of a MonitoringCluster", METRICS.reconciles.clone());
    registry.register("reconcile_seconds", "Time of a reconcile", METRICS.reconcile_seconds.clone());
    registry.register("monitors", "Selected monitors and rules: active, stale or rejected", METRICS.monitors.clone());
    let delivery = "Time from writing a config until every ready replica has loaded it";
    registry.register("config_delivery_seconds", delivery, METRICS.delivery_seconds.clone());
    registry.register("leader", "1 on the replica that reconciles", METRICS.leader.clone());
    let mut text = String::new();
    // Writing to a String can't fail.
    let _ = encode(&mut text, &registry);
    text
}
