//! `narthex configure` and `narthex diff`.

mod setting;

use std::path::{Path, PathBuf};

use anyhow::{Context, bail};
use serde_json::{Value, json};

use self::setting::Setting;
use super::connection::Target;
use super::outcome::{self, describe};
use super::progress::Wait;
use super::{files, output};
use crate::api::convert::{from_json, to_json};
use crate::api::proto::v1::{ConfigureClusterRequest, GetClusterConfigurationRequest};
use crate::model::diff::get_path;
use crate::model::kinds;
use crate::model::object::text;
use crate::ops::edit::{Edit, check_shape};
use crate::validate;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    request: Request,
    /// Show what would happen, and change nothing
    #[arg(long, conflicts_with = "wait")]
    dry_run: bool,
    #[command(flatten)]
    wait: Wait,
}

#[derive(clap::Args)]
pub struct Request {
    /// YAML or JSON: a MonitoringCluster, or just its spec. "-" reads standard input
    #[arg(short, long)]
    file: Option<PathBuf>,
    /// Reset every field that the file and the flags leave out
    #[arg(long)]
    replace: bool,
    /// Change nothing unless the cluster is still at this revision
    #[arg(long)]
    revision: Option<i64>,
    /// Of the cluster that was read for a change to a part of a list or map.
    #[arg(skip)]
    uid: String,
    /// AllInOne or HighlyAvailable
    #[arg(long)]
    mode: Option<String>,
    /// filesystem, s3, gcs, azure or swift
    #[arg(long)]
    backend: Option<String>,
    /// How long samples are kept, such as 30d or 720h. 0 means no time limit
    #[arg(long, value_name = "DURATION")]
    retention: Option<String>,
    /// The size of each Prometheus volume, such as 20Gi
    #[arg(long, value_name = "SIZE")]
    volume_size: Option<String>,
    /// The StorageClass of new volumes
    #[arg(long, value_name = "NAME")]
    storage_class: Option<String>,
    /// The default scrape interval
    #[arg(long, value_name = "DURATION")]
    scrape_interval: Option<String>,
    /// Run Alertmanager
    #[arg(long, num_args = 0..=1, default_missing_value = "true")]
    alerting: Option<bool>,
    /// Run Grafana
    #[arg(long, num_args = 0..=1, default_missing_value = "true")]
    grafana: Option<bool>,
    /// Set any field, key or item, as in prometheus.resources.limits.memory=2Gi. A whole list or map takes YAML
    #[arg(long, value_name = "FIELD=VALUE")]
    set: Vec<String>,
    /// Set a field to a file's content, which keeps a secret out of the shell's history
    #[arg(long, value_name = "FIELD=PATH")]
    set_file: Vec<String>,
    /// Reset a field to its default, or remove a key or an item
    #[arg(long, value_name = "FIELD")]
    unset: Vec<String>,
    #[command(flatten)]
    target: Target,
}

pub async fn diff(mut request: Request) -> anyhow::Result<()> {
    let message = ConfigureClusterRequest { dry_run: true, ..request.message().await? };
    let reply = request.target.connect().await?.configure_cluster(message).await?;
    output::reply(request.target.output, reply.get_ref(), describe)
}

pub async fn run(Args { mut request, dry_run, wait }: Args) -> anyhow::Result<()> {
    if dry_run {
        return diff(request).await;
    }
    let message = request.message().await?;
    outcome::configure(&request.target, message, &wait).await
}

impl Request {
    async fn message(&mut self) -> anyhow::Result<ConfigureClusterRequest> {
        let mut edit = match self.file.clone() {
            Some(path) => Edit::merge(&self.read_file(&path)?),
            None => Edit::default(),
        };
        self.add_flags(&mut edit);
        self.add_settings(&mut edit).await?;
        let configuration = edit.carried();
        check_shape(&configuration)?;
        // The mask is what lets `[]`, `{}` and null reset a field, which proto fields alone can't say.
        let mask = (!self.replace).then(|| prost_types::FieldMask { paths: edit.paths().map(String::from).collect() });
        Ok(ConfigureClusterRequest {
            namespace: self.target.namespace.clone(),
            name: self.target.cluster.clone(),
            configuration: Some(from_json(&configuration)?),
            update_mask: mask,
            replace: self.replace,
            revision: self.revision.unwrap_or_default(),
            uid: self.uid.clone(),
            ..ConfigureClusterRequest::default()
        })
    }

    fn add_flags(&self, edit: &mut Edit) {
        let flags = [
            ("mode", json!(self.mode)),
            ("storage.backend", json!(self.backend)),
            ("storage.retentionPeriod", json!(self.retention)),
            ("storage.volumeSize", json!(self.volume_size)),
            ("storage.storageClass", json!(self.storage_class)),
            ("prometheus.scrapeInterval", json!(self.scrape_interval)),
            ("alerting.enabled", json!(self.alerting)),
            ("grafana.enabled", json!(self.grafana)),
        ];
        flags.into_iter().filter(|(_, value)| !value.is_null()).for_each(|(path, value)| edit.set(path, Some(value)));
    }

    /// The API takes lists and maps whole. So to change a part of one, this reads it, and ties the change to that revision.
    async fn add_settings(&mut self, edit: &mut Edit) -> anyhow::Result<()> {
        let mut stored = None;
        for (setting, value) in self.settings()? {
            if setting.is_whole_field() {
                edit.set(&setting.field, value);
                continue;
            }
            let is_given = |path: &str| Path::new(&setting.field.replace('.', "/")).starts_with(path.replace('.', "/"));
            let source = if self.replace || edit.paths().any(is_given) {
                edit.carried()
            } else if let Some(stored) = &stored {
                Value::clone(stored)
            } else {
                stored.insert(self.read_stored().await?).clone()
            };
            let whole = get_path(&source, &setting.field).cloned().unwrap_or_default();
            edit.set(&setting.field, setting.applied_to(whole, value)?);
        }
        Ok(())
    }

    async fn read_stored(&mut self) -> anyhow::Result<Value> {
        let Target { namespace, cluster: name, .. } = self.target.clone();
        let mut client = self.target.connect().await?;
        let reply = match client.get_cluster_configuration(GetClusterConfigurationRequest { namespace, name }).await {
            Err(status) if status.code() == tonic::Code::NotFound => return Ok(Value::Null),
            reply => reply?.into_inner(),
        };
        self.revision.get_or_insert(reply.revision);
        self.uid = reply.uid;
        Ok(to_json(&reply.configuration.unwrap_or_default())?)
    }

    /// No value resets or removes.
    fn settings(&self) -> anyhow::Result<Vec<(Setting, Option<Value>)>> {
        let mut settings = Vec::new();
        for assignment in &self.set {
            let (path, value) = assignment.split_once('=').context("--set takes FIELD=VALUE")?;
            let setting = Setting::parse(path)?;
            let value = setting.typed(value.as_bytes())?;
            settings.push((setting, value));
        }
        for assignment in &self.set_file {
            let (path, file) = assignment.split_once('=').context("--set-file takes FIELD=PATH")?;
            let setting = Setting::parse(path)?;
            let value = setting.typed(&files::read(Path::new(file))?)?;
            match value.as_ref().map_or(Some(""), Value::as_str) {
                Some("") => eprintln!("warning: {file} is empty, which erases {path}"),
                Some(text) if text != text.trim() => {
                    eprintln!("warning: the text in {file} begins or ends with white space, which is kept in {path}");
                }
                _ => {}
            }
            settings.push((setting, value));
        }
        for path in &self.unset {
            settings.push((Setting::parse(path)?, None));
        }
        Ok(settings)
    }

    /// A whole resource also names its cluster, unless the flags do.
    fn read_file(&mut self, path: &Path) -> anyhow::Result<Value> {
        let mut found: Vec<_> = files::objects(path)?.collect();
        found.retain(|object| object["kind"] == kinds::MONITORING_CLUSTER.name || object["kind"].is_null());
        let target = &mut self.target;
        if found.len() > 1 && !target.cluster.is_empty() {
            found.retain(|object| object["metadata"]["name"] == *target.cluster);
        }
        let count = found.len();
        let object = match &mut found[..] {
            [one] if one.is_object() => one,
            [] | [_] => bail!("{} holds no MonitoringCluster and no spec", path.display()),
            _ => bail!("{} holds {count} configurations. Choose one with --cluster", path.display()),
        };
        if object["kind"].is_null() && object["spec"].is_null() {
            validate::rough_size(object)?;
            return Ok(object.take());
        }
        files::envelope(object).or(())?;
        for (flag, field) in [(&mut target.namespace, "namespace"), (&mut target.cluster, "name")] {
            if flag.is_empty() {
                *flag = text(&object["metadata"][field]).to_owned();
            }
        }
        validate::rough_size(&object["spec"])?;
        if !object["spec"].is_object() {
            validate::read(&object["spec"])?;
        }
        Ok(object["spec"].take())
    }
}
