//! `narthex members set`, `suspend` and `resume`.

use serde_json::{Value, json};

use super::One;
use crate::api::convert::from_json;
use crate::api::proto::v1::{ConfigureMemberRequest, ConfigureMemberResponse};
use crate::cli::{outcome, output};
use crate::model::diff::set_path;
use crate::ops::Error;

#[derive(clap::Args)]
pub struct Switch {
    #[command(flatten)]
    member: One,
    /// Show what would happen, and change nothing
    #[arg(long)]
    dry_run: bool,
}

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    switch: Switch,
    #[command(flatten)]
    fields: Fields,
}

#[derive(clap::Args)]
#[group(required = true, multiple = true)]
struct Fields {
    /// Its rate limit. 0 means none
    #[arg(long, value_name = "COUNT")]
    samples_per_second: Option<u32>,
    /// Send only the metrics whose whole name matches one of these. They replace the earlier ones
    #[arg(long, value_name = "REGEX")]
    keep: Vec<String>,
    /// Send none of the metrics whose whole name matches one of these. They replace the earlier ones
    #[arg(long, value_name = "REGEX")]
    drop: Vec<String>,
    /// Run Prometheus, on a managed member
    #[arg(long, value_name = "BOOL")]
    monitoring: Option<bool>,
    /// Run Alertmanager, on a managed member
    #[arg(long, value_name = "BOOL")]
    alerting: Option<bool>,
    /// Run node-exporter, on a managed member
    #[arg(long, value_name = "BOOL")]
    node_exporter: Option<bool>,
    /// Run kube-state-metrics, on a managed member
    #[arg(long, value_name = "BOOL")]
    kube_state_metrics: Option<bool>,
    /// The default scrape interval, on a managed member
    #[arg(long, value_name = "DURATION")]
    scrape_interval: Option<String>,
    /// Reset a field, such as settings.keep, to the hub's default
    #[arg(long, value_name = "FIELD")]
    unset: Vec<String>,
}

pub async fn run(Args { switch, fields }: Args) -> anyhow::Result<()> {
    let given = [
        ("samplesPerSecond", json!(fields.samples_per_second)),
        ("settings.keep", json!(fields.keep)),
        ("settings.drop", json!(fields.drop)),
        ("settings.monitoring", json!(fields.monitoring)),
        ("settings.alerting", json!(fields.alerting)),
        ("settings.nodeExporter", json!(fields.node_exporter)),
        ("settings.kubeStateMetrics", json!(fields.kube_state_metrics)),
        ("settings.scrapeInterval", json!(fields.scrape_interval)),
    ];
    let (mut configuration, mut paths) = (json!({}), fields.unset);
    for (path, value) in given.into_iter().filter(|(_, value)| !value.is_null() && *value != json!([])) {
        set_path(&mut configuration, path, Some(value));
        paths.push(path.to_owned());
    }
    switch.configure(&configuration, paths).await
}

impl Switch {
    pub async fn suspend(self, suspend: bool) -> anyhow::Result<()> {
        self.configure(&json!({"suspend": suspend}), vec!["suspend".into()]).await
    }

    async fn configure(self, configuration: &Value, paths: Vec<String>) -> anyhow::Result<()> {
        let Self { member: One { name, target }, dry_run } = self;
        let request = ConfigureMemberRequest {
            namespace: target.namespace.clone(),
            member: name.clone(),
            configuration: Some(from_json(configuration)?),
            update_mask: Some(prost_types::FieldMask { paths }),
            dry_run,
        };
        let reply = match target.connect().await?.configure_member(request).await {
            Err(status) if status.message() == Error::NO_CHANGES => ConfigureMemberResponse::default(),
            reply => reply?.into_inner(),
        };
        output::reply(target.output, &reply, |ConfigureMemberResponse { changes, warnings }| {
            if changes.is_empty() {
                return "No changes to apply.".into();
            }
            let heading = if dry_run { format!("Would change {name}:") } else { format!("Changed {name}:") };
            let lines = [heading].into_iter().chain(changes.iter().map(outcome::change));
            Vec::from_iter(lines.chain(outcome::section("Warnings", warnings))).join("\n")
        })
    }
}
