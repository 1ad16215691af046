//! `narthex compare`.

use std::process::ExitCode;
use std::time::{Duration, SystemTime};

use anyhow::{Context, anyhow, bail};
use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;
use bytes::Bytes;
use http::{Request, StatusCode, header};
use http_body_util::{BodyExt, Empty, Limited};
use hyper_rustls::HttpsConnectorBuilder;
use hyper_util::client::legacy::Client;
use hyper_util::rt::TokioExecutor;
use percent_encoding::percent_decode_str;
use rustls::ClientConfig;
use serde::Deserialize;
use serde_json::json;
use url::{Position, Url};

use super::connection::Target;
use super::output;
use crate::api::convert::to_json;
use crate::api::proto::v1::{GetClusterConfigurationRequest, GetClusterStatusRequest, SurveyClusterRequest};
use crate::api::tls;
use crate::import::comparison::{self, Comparison};
use crate::model::cluster::ClusterId;
use crate::model::component::Component;
use crate::model::credentials::take_inline;
use crate::model::spec::Spec;
use crate::model::survey::{RULES_PATH, Reply, Survey, TARGETS_PATH};
use crate::validate;

const DEADLINE: Duration = Duration::from_secs(60);
const LARGEST_REPLY: usize = 256 << 20;

#[derive(clap::Args)]
pub struct Args {
    /// The old Prometheus, such as http://127.0.0.1:9090. Give one for each shard, and any Thanos Ruler's after those
    #[arg(value_name = "URL", required = true)]
    urls: Vec<String>,
    #[command(flatten)]
    target: Target,
}

/// An old Prometheus or Thanos Ruler.
struct Old(Url);

#[derive(Deserialize)]
struct Envelope {
    data: Reply,
}

pub async fn run(Args { urls, target }: Args) -> anyhow::Result<ExitCode> {
    let all = urls.iter().map(|url| Old::at(url)).collect::<anyhow::Result<Vec<_>>>()?;
    let (id, spec, ours) = our_side(&target).await?;
    let (mut old, mut warnings) = (Survey::default(), Vec::new());
    for (index, program) in all.iter().enumerate() {
        // Thanos Ruler has no targets.
        let targets = program.reply(TARGETS_PATH).await?.or((index > 0).then(Reply::default));
        for reply in [targets, program.reply(RULES_PATH).await?] {
            old.add(
                reply
                    .with_context(|| format!("{program} has no Prometheus API. If it serves under a path, add that"))?,
            );
        }
        if Component::Prometheus.takes_over_volumes(&spec) {
            warnings.extend(program.retention_warnings(&spec).await);
        }
    }
    let comparison = comparison::compare(&old, &ours, &id, &spec);
    match target.output {
        Some(format) => {
            let Comparison { differences, expected } = &comparison;
            output::data(format, &json!({"differences": differences, "expected": expected, "warnings": warnings}));
        }
        None => output::print(&describe(&old, &comparison, &warnings)),
    }
    Ok(if comparison.differences.is_empty() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

async fn our_side(target: &Target) -> anyhow::Result<(ClusterId, Spec, Survey)> {
    let mut client = target.connect().await?;
    let (namespace, name) = (|| target.namespace.clone(), || target.cluster.clone());
    let request = GetClusterConfigurationRequest { namespace: namespace(), name: name() };
    let mut spec =
        to_json(&client.get_cluster_configuration(request).await?.into_inner().configuration.unwrap_or_default())?;
    take_inline(&mut spec);
    let request = GetClusterStatusRequest { namespace: namespace(), name: name() };
    let status = client.get_cluster_status(request).await?.into_inner().status.unwrap_or_default();
    let survey = client.survey_cluster(SurveyClusterRequest { namespace: namespace(), name: name() }).await?;
    let survey = serde_json::from_value(to_json(survey.get_ref())?)?;
    Ok((ClusterId::new(&status.namespace, &status.name), validate::read(&spec)?, survey))
}

fn describe(old: &Survey, comparison: &Comparison, warnings: &[String]) -> String {
    let mut lines = Vec::new();
    if !comparison.expected.is_empty() {
        lines.push("Expected in a move, and not counted:".to_owned());
        lines.extend(comparison.expected.iter().map(|(what, count)| format!("  {what} ({count})")));
    }
    if !comparison.differences.is_empty() {
        lines.push("Differences:".to_owned());
        lines.extend(comparison.differences.iter().map(|difference| format!("  {difference}")));
    }
    lines.extend(warnings.iter().map(|warning| format!("warning: {warning}")));
    let firing = old.alerts.iter().filter(|alert| alert.state == "firing").count();
    let verdict = match comparison.differences.len() {
        0 => "No differences".to_owned(),
        1 => "1 difference".to_owned(),
        count => format!("{count} differences"),
    };
    lines.push(format!(
        "{verdict}. The old has targets: {}, rules: {}, firing alerts: {firing}.",
        old.targets.len(),
        old.rules.len()
    ));
    Vec::from_iter(lines.iter().map(|line| output::plain(line))).join("\n")
}

impl Old {
    /// The error doesn't quote it, since it may hold a password.
    fn at(text: &str) -> anyhow::Result<Self> {
        let url = Url::parse(text).ok().filter(|url| ["http", "https"].contains(&url.scheme()));
        url.map(Self).context("URL must start with http:// or https://, as in http://127.0.0.1:9090")
    }

    /// None for a path that it doesn't have.
    async fn reply(&self, path: &str) -> anyhow::Result<Option<Reply>> {
        let Some(body) = self.get(path).await? else { return Ok(None) };
        let envelope = serde_json::from_slice::<Envelope>(&body);
        Ok(Some(
            envelope
                .map_err(|_| {
                    anyhow!("{self} doesn't answer as Prometheus does. Port-forward to its pod, and give that")
                })?
                .data,
        ))
    }

    async fn retention_warnings(&self, spec: &Spec) -> Vec<String> {
        let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
        match self.get("/metrics").await {
            Ok(Some(metrics)) => comparison::retention_warnings(&String::from_utf8_lossy(&metrics), spec, now),
            _ => vec![format!(
                "{self} doesn't show its /metrics, so whether our retention keeps all its samples is unknown"
            )],
        }
    }

    async fn get(&self, path: &str) -> anyhow::Result<Option<Bytes>> {
        let exchange = tokio::time::timeout(DEADLINE, self.exchange(path)).await;
        let late = |_| Err(anyhow!("no reply within {} s", DEADLINE.as_secs()));
        exchange.unwrap_or_else(late).with_context(|| format!("can't ask the old Prometheus at {self}"))
    }

    async fn exchange(&self, path: &str) -> anyhow::Result<Option<Bytes>> {
        let tls = ClientConfig::builder_with_provider(tls::provider()).with_safe_default_protocol_versions()?;
        let tls = tls.with_root_certificates(tls::system_roots()).with_no_client_auth();
        let connector = HttpsConnectorBuilder::new().with_tls_config(tls).https_or_http().enable_http1().build();
        let mut request = Request::get(format!("{self}{path}"));
        if !self.0.username().is_empty() {
            let login = Vec::from_iter(percent_decode_str(&format!(
                "{}:{}",
                self.0.username(),
                self.0.password().unwrap_or_default()
            )));
            request = request.header(header::AUTHORIZATION, format!("Basic {}", BASE64.encode(login)));
        }
        let client = Client::builder(TokioExecutor::new()).build(connector);
        let reply = client.request(request.body(Empty::<Bytes>::new())?).await?;
        match reply.status() {
            StatusCode::NOT_FOUND => return Ok(None),
            status if !status.is_success() => bail!("it answers {status}. Port-forward to its pod, and give that"),
            _ => {}
        }
        let body = Limited::new(reply.into_body(), LARGEST_REPLY).collect().await;
        Ok(Some(
            body.map_err(|error| anyhow!("its reply broke off, or is over {} MiB: {error}", LARGEST_REPLY >> 20))?
                .to_bytes(),
        ))
    }
}

/// Without the user and password.
impl std::fmt::Display for Old {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}://{}", self.0.scheme(), self.0[Position::BeforeHost..Position::AfterPath].trim_end_matches('/'))
    }
}
