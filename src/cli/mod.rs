//! The command line. One file for each command.

mod alerts;
mod check;
mod compare;
mod configure;
mod connection;
mod daemon;
mod explain;
mod files;
mod get;
mod history;
mod hook;
mod import;
mod intake;
mod join;
mod list;
mod manifests;
mod members;
mod monitors;
mod object_namespace;
mod outcome;
mod output;
mod progress;
mod query;
mod serve;
mod silences;
mod status;
mod targets;
mod ui;
mod uninstall;

use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};

/// Installs and runs Prometheus monitoring on Kubernetes.
#[derive(Parser)]
#[command(name = "narthex", version)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Run the API and the controller
    Serve(Box<serve::Args>),
    /// Install a cluster, or change the fields that you name
    Configure(Box<configure::Args>),
    /// Show what `configure` would do, without doing it
    Diff(Box<configure::Request>),
    /// Print a cluster's configuration
    Get(connection::Target),
    /// Show how a cluster is doing
    Status(status::Args),
    /// List the clusters
    List(connection::Target),
    /// Remove a cluster. Its volumes stay unless you purge them
    Uninstall(uninstall::Args),
    /// List the monitors and rules, and whether each is loaded
    Monitors(monitors::Args),
    /// Find out why a monitor or rule doesn't work
    Explain(explain::Args),
    /// List the targets of all shards, with the errors of those that are down
    Targets(targets::Args),
    /// Evaluate PromQL, at an instant or as a plot
    Query(query::Args),
    /// List the alerts that fire or are pending
    Alerts(alerts::Args),
    /// List, add and expire silences
    Silences(Box<silences::Args>),
    /// Open the web console, with this command's connection and identity
    Ui(ui::Args),
    /// Validate monitors, rules and MonitoringClusters in files, without a cluster
    Check(check::Args),
    /// Translate a stack of prometheus-operator, and print the steps of the move. It changes nothing
    Import(import::Args),
    /// Compare an old Prometheus with a cluster's: targets, rules and firing alerts
    Compare(compare::Args),
    /// List a cluster's last revisions
    History(connection::Target),
    /// Go back to an earlier revision
    Rollback(history::Rollback),
    /// On a hub: list, invite and manage the clusters that send it their samples
    Members(Box<members::Args>),
    /// Make this cluster a member of a hub, and install it if need be
    Join(join::Join),
    /// Stop sending samples to the hub
    Leave(join::Options),
    /// Take in the samples of a hub's members
    Intake(Box<intake::Args>),
    /// Print Narthex's CustomResourceDefinitions
    Crds,
    /// Print a ServiceAccount with the permissions that `serve` needs
    Rbac(manifests::Rbac),
    /// Print the REST API's OpenAPI description
    Openapi,
    /// Print a shell's completion script
    Completions { shell: clap_complete::Shell },
    /// Remove the chart's own cluster before the chart goes
    #[command(hide = true)]
    PreDelete(hook::Args),
}

pub fn main() -> ExitCode {
    let command = Cli::parse().command;
    // The work is mostly waiting. More threads would only cost memory on a large node.
    let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(2).enable_all().build();
    match runtime.map_err(anyhow::Error::from).and_then(|runtime| runtime.block_on(run(command))) {
        Ok(code) => code,
        Err(error) => {
            eprintln!("narthex: {}", output::error(&error));
            ExitCode::FAILURE
        }
    }
}

async fn run(command: Command) -> anyhow::Result<ExitCode> {
    if !matches!(command, Command::Serve(_) | Command::Intake(_)) {
        // A client keeps no log, but its user must hear of trouble with their kubeconfig.
        let warnings = tracing_subscriber::fmt().with_env_filter("narthex::k8s::access=warn").with_ansi(false);
        warnings.with_writer(std::io::stderr).without_time().with_target(false).init();
    }
    match command {
        Command::Check(args) => return Ok(check::run(&args)),
        Command::Explain(args) => return explain::run(args).await,
        Command::Compare(args) => return compare::run(args).await,
        Command::Targets(args) => return targets::run(args).await,
        Command::Alerts(args) => return alerts::run(args).await,
        Command::Query(args) => query::run(args).await?,
        Command::Silences(args) => silences::run(*args).await?,
        Command::Ui(args) => ui::run(args).await?,
        Command::Import(args) => import::run(args).await?,
        Command::Serve(args) => serve::run(*args).await?,
        Command::Configure(args) => configure::run(*args).await?,
        Command::Diff(request) => configure::diff(*request).await?,
        Command::Get(target) => get::run(target).await?,
        Command::Status(args) => status::run(args).await?,
        Command::List(target) => list::run(target).await?,
        Command::Uninstall(args) => uninstall::run(args).await?,
        Command::Monitors(args) => monitors::run(args).await?,
        Command::History(target) => history::list(target).await?,
        Command::Rollback(args) => history::rollback(args).await?,
        Command::Members(args) => members::run(*args).await?,
        Command::Join(args) => join::join(args).await?,
        Command::Leave(options) => join::leave(options).await?,
        Command::Intake(args) => intake::run(*args).await?,
        Command::PreDelete(args) => hook::run(args).await?,
        Command::Crds => manifests::crds(),
        Command::Openapi => output::data(output::Format::Json, &crate::api::gateway::openapi::description()),
        Command::Rbac(args) => manifests::rbac(&args),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "narthex", &mut script);
            output::print(&String::from_utf8_lossy(&script));
        }
    }
    Ok(ExitCode::SUCCESS)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_flags_are_consistent() {
        Cli::command().debug_assert();
    }
}
