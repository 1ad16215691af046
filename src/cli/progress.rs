//! `--wait`: live progress by component, on standard error.

use std::io::IsTerminal;
use std::time::Duration;

use anyhow::bail;
use indicatif::{ProgressBar, ProgressStyle};

use super::connection::Target;
use super::output::{other_problems, plain, state_name};
use crate::api::proto::v1::{ClusterStatus, InstallState, WatchClusterStatusRequest};
use crate::model::status::INVALID_SPEC;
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
}

/// A spinner on a terminal. Elsewhere, each line is printed when it is new.
struct Display {
    spinner: Option<ProgressBar>,
    lines: Vec<String>,
}

impl Wait {
    /// Waits for Installed or NotInstalled, if `--wait` was given.
    pub async fn until_settled(&self, target: &Target) -> anyhow::Result<()> {
        if !self.wait {
            return Ok(());
        }
        let mut display = Display::new();
        let outcome = tokio::time::timeout(self.timeout, follow(target, &mut display)).await;
        display.finish();
        match outcome {
            Ok(outcome) => outcome,
            Err(_) => bail!("gave up after {}:\n{}", duration::format(self.timeout), display.lines.join("\n")),
        }
    }
}

/// Outlasts a restart of the server.
async fn follow(target: &Target, display: &mut Display) -> anyhow::Result<()> {
    loop {
        let error = match watch(target, display).await {
            Ok(None) => return Ok(()),
            Ok(Some(faults)) => bail!("the stored configuration is invalid, so waiting won't help: {}", plain(&faults)),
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

/// Ends when the cluster has settled, or with the faults of a spec that keep it from that.
async fn watch(target: &Target, display: &mut Display) -> anyhow::Result<Option<String>> {
    let request = WatchClusterStatusRequest { namespace: target.namespace.clone(), name: target.cluster.clone() };
    let mut client = target.connect().await?;
    let mut stream = client.watch_cluster_status(request).await?.into_inner();
    while let Some(status) = stream.message().await?.and_then(|reply| reply.status) {
        display.show(lines(&status));
        if matches!(status.state(), InstallState::Installed | InstallState::NotInstalled) {
            return Ok(None);
        }
        let mut current = status.conditions.into_iter().filter(|it| it.observed_generation == status.revision);
        if let Some(invalid) = current.find(|condition| condition.reason == INVALID_SPEC) {
            return Ok(Some(invalid.message));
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
