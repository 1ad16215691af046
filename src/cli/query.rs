//! `narthex query`.

mod plot;

use k8s_openapi::jiff::Timestamp;

use super::connection::Target;
use super::output;
use crate::api::proto::v1::{QueryRequest, QueryResponse, Series};

/// More would push the first off the screen.
const MOST_PLOTS: usize = 20;

#[derive(clap::Args)]
pub struct Args {
    /// Such as 'sum by (job) (up)'
    #[arg(value_name = "PROMQL", allow_hyphen_values = true)]
    query: String,
    /// Plot this much of the past, such as 1h
    #[arg(long, value_name = "DURATION")]
    range: Option<String>,
    /// The time between a range's points [default: what gives 120]
    #[arg(long, value_name = "DURATION", requires = "range")]
    step: Option<String>,
    /// The instant, or the end of the range, such as 2026-01-31T08:00:00Z [default: now]
    #[arg(long)]
    time: Option<String>,
    #[command(flatten)]
    target: Target,
}

pub async fn run(Args { query, range, step, time, target }: Args) -> anyhow::Result<()> {
    let mut client = target.connect().await?;
    let [range, step, time] = [range, step, time].map(Option::unwrap_or_default);
    let request = QueryRequest { namespace: target.namespace, name: target.cluster, query, time, range, step };
    let reply = client.query(request).await?.into_inner();
    output::reply(target.output, &reply, describe)?;
    reply.warnings.iter().for_each(|warning| output::print_aside(&format!("warning: {}", output::plain(warning))));
    Ok(())
}

fn describe(reply: &QueryResponse) -> String {
    let value = |series: &Series| series.values.first().map(f64::to_string).unwrap_or_default();
    match (&*reply.r#type, &reply.series[..]) {
        ("string", _) => output::plain(&reply.text),
        (_, []) => "No series.".into(),
        ("scalar", [series]) => value(series),
        ("vector", all) => output::table(["VALUE", "SERIES"], all.iter().map(|series| [value(series), name(series)])),
        _ => plots(reply),
    }
}

fn name(series: &Series) -> String {
    let mut labels = series.labels.clone();
    let name = labels.remove("__name__").unwrap_or_default();
    output::plain(&format!("{name}{{{}}}", output::labels(&labels)))
}

/// A range selector in an instant query has no range but that of its samples.
fn plots(reply: &QueryResponse) -> String {
    let times = || reply.series.iter().flat_map(|series| series.times.iter().copied());
    let span = if reply.step > 0.0 {
        plot::Span::stepped(reply.start, reply.end, reply.step)
    } else {
        let points = reply.series.iter().map(|series| series.times.len()).max().unwrap_or_default();
        plot::Span::of(times().fold(f64::INFINITY, f64::min), times().fold(f64::NEG_INFINITY, f64::max), points)
    };
    let height = if reply.series.len() > 3 { 1 } else { 6 };
    let one =
        |series: &Series| format!("{}\n{}", name(series), plot::draw(&series.times, &series.values, span, height));
    let mut parts = Vec::from_iter(reply.series.iter().take(MOST_PLOTS).map(one));
    let time = |seconds: f64| Timestamp::from_second(seconds as i64).map(|time| time.to_string()).unwrap_or_default();
    parts.push(format!("From {} to {}.", time(span.start), time(span.end)));
    if let hidden @ 1.. = reply.series.len().saturating_sub(MOST_PLOTS) {
        parts.push(format!("{hidden} more series are not shown. Aggregate, or use -o json."));
    }
    parts.join(if height > 1 { "\n\n" } else { "\n" })
}
