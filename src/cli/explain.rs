//! `narthex explain`. It exits with 1 when a step fails.

use std::process::ExitCode;

use super::connection::Target;
use super::output;
use crate::api::proto::v1::ExplainMonitorRequest;

#[derive(clap::Args)]
pub struct Args {
    /// Such as ServiceMonitor/shop/web
    #[arg(value_name = "KIND/NAMESPACE/NAME")]
    monitor: String,
    #[command(flatten)]
    target: Target,
}

pub async fn run(Args { monitor, target }: Args) -> anyhow::Result<ExitCode> {
    let mut client = target.connect().await?;
    let reply =
        client.explain_monitor(ExplainMonitorRequest { namespace: target.namespace, name: target.cluster, monitor });
    let reply = reply.await?.into_inner();
    let failed = reply.steps.iter().find(|step| !step.passed);
    output::reply(target.output, &reply, |reply| {
        let rows = reply
            .steps
            .iter()
            .map(|step| [step.name.clone(), if step.passed { "ok" } else { "FAILED" }.into(), step.detail.clone()]);
        let fix = failed.map(|step| format!("\n\nFix: {}", output::plain(&step.fix))).unwrap_or_default();
        let warnings = reply.monitor.iter().flat_map(|monitor| &monitor.warnings);
        let warnings = String::from_iter(warnings.map(|warning| format!("\n\nWarning: {}", output::plain(warning))));
        output::table(["STEP", "RESULT", "DETAIL"], rows) + &warnings + &fix
    })?;
    Ok(if failed.is_some() { ExitCode::FAILURE } else { ExitCode::SUCCESS })
}
