//! `--wait`: live progress by component, on standard error.

use std::io::IsTerminal;
use std::time::Duration;

use anyhow::{anyhow, bail};
use indicatif::{ProgressBar, ProgressStyle};

use super::connection::Target;
use super::output::{other_problems, plain, state_name};
use crate::api::proto::v1::{ClusterStatus, InstallState, WatchClusterStatusRequest};
use crate::model::status::{INVALID_SPEC, UPSTREAM_READY};
use crate::syntax::duration;

#[derive(clap::Args)]
#[group(id = "waiting")]
pub struct Wait {
    /// Show progress until the cluster has settled
    #[arg(long)]
    wait: bool,
    /// How long to wait
    #[arg(long, value_name = "DURATION", default_value = "10m", value_parser = duration::parse_lenient)]
    timeout: Duration,
    #[arg(skip)]
    goal: Goal,
}

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Goal {
    /// Installed or NotInstalled.
    #[default]
    Settled,
    /// That, and the hub accepts the cluster's samples or has said that it wants none.
    Sending,
}

impl Goal {
    /// None while it lies ahead. The error says why waiting won't help.
    fn judge(self, status: &ClusterStatus) -> Option<Result<(), String>> {
        let current = || status.conditions.iter().filter(|it| it.observed_generation == status.revision);
        let is_settled = matches!(status.state(), InstallState::Installed | InstallState::NotInstalled);
        if is_settled && self == Self::Settled {
            return Some(Ok(()));
        }
        if let Some(invalid) = current().find(|condition| condition.reason == INVALID_SPEC) {
            return Some(Err(format!(
                "the stored configuration is invalid, so waiting won't help: {}",
                invalid.message
            )));
        }
        let upstream = current().find(|condition| self == Self::Sending && condition.r#type == UPSTREAM_READY)?;
        match upstream.reason.as_str() {
            "InvitationRefused" | "Revoked" | "NameTaken" => Some(Err(upstream.message.clone())),
            "MemberSuspended" | "Withdrawn" => is_settled.then_some(Ok(())),
            _ => (is_settled && upstream.status == "True").then_some(Ok(())),
        }
    }
}

/// A spinner on a terminal. Elsewhere, each line is printed when it is new.
struct Display {
    spinner: Option<ProgressBar>,
    lines: Vec<String>,
}

impl Wait {
    pub fn for_goal(self, goal: Goal) -> Self {
        Self { goal, ..self }
    }

    /// Waits for its goal, if `--wait` was given.
    pub async fn until_settled(&self, target: &Target) -> anyhow::Result<()> {
        if !self.wait {
            return Ok(());
        }
        let mut display = Display::new();
        let outcome = tokio::time::timeout(self.timeout, follow(target, self.goal, &mut display)).await;
        display.finish();
        match outcome {
            Ok(outcome) => outcome,
            Err(_) => bail!("gave up after {}:\n{}", duration::format(self.timeout), display.lines.join("\n")),
        }
    }
}

/// Outlasts a restart of the server.
async fn follow(target: &Target, goal: Goal, display: &mut Display) -> anyhow::Result<()> {
    loop {
        let error = match watch(target, goal, display).await {
            Ok(outcome) => return outcome.map_err(|why| anyhow!(plain(&why))),
            Err(error) => error,
        };
        let code = error.downcast_ref::<tonic::Status>().map(tonic::Status::code);
        if !matches!(
            code,
            None | Some(
                tonic::Code::Unavailable | tonic::Code::Unknown | tonic::Code::Cancelled | tonic::Code::Internal
            )
        ) {
            return Err(error);
        }
        display.show(vec![format!("reconnecting: {}", super::output::error(&error))]);
        tokio::time::sleep(Duration::from_secs(1)).await;
    }
}

/// Ends with the goal's verdict.
async fn watch(target: &Target, goal: Goal, display: &mut Display) -> anyhow::Result<Result<(), String>> {
    let request = WatchClusterStatusRequest { namespace: target.namespace.clone(), name: target.cluster.clone() };
    let mut client = target.connect().await?;
    let mut stream = client.watch_cluster_status(request).await?.into_inner();
    while let Some(status) = stream.message().await?.and_then(|reply| reply.status) {
        display.show(lines(&status));
        if let Some(verdict) = goal.judge(&status) {
            return Ok(verdict);
        }
    }
    bail!("the server ended the stream")
}

fn lines(status: &ClusterStatus) -> Vec<String> {
    let components = status.components.iter().map(|component| {
        let counts = format!("{}/{}", component.ready_replicas, component.desired_replicas);
        format!(
            "  {} {counts} {}",
            component.name,
            if component.message.is_empty() { "ready" } else { &component.message }
        )
    });
    let others = other_problems(status).map(|problem| format!("  {problem}"));
    let heading = format!("{}/{}: {}", status.namespace, status.name, state_name(status));
    [heading].into_iter().chain(components).chain(others).map(|line| plain(&line)).collect()
}

impl Display {
    fn new() -> Self {
        let spinner = std::io::stderr().is_terminal().then(|| {
            let spinner = ProgressBar::new_spinner().with_style(ProgressStyle::default_spinner());
            spinner.enable_steady_tick(Duration::from_millis(120));
            spinner
        });
        Self { spinner, lines: Vec::new() }
    }

    fn show(&mut self, lines: Vec<String>) {
        match &self.spinner {
            Some(spinner) => spinner.set_message(lines.join("\n")),
            None => lines.iter().filter(|line| !self.lines.contains(line)).for_each(|line| eprintln!("{line}")),
        }
        self.lines = lines;
    }

    fn finish(&self) {
        if let Some(spinner) = &self.spinner {
            spinner.finish_and_clear();
            eprintln!("{}", self.lines.join("\n"));
        }
    }
}
