//! `narthex silences`.

use super::connection::Target;
use super::output;
use crate::api::proto::v1::{AddSilenceRequest, ExpireSilenceRequest, ListSilencesRequest, Silence};

#[derive(clap::Args)]
#[command(args_conflicts_with_subcommands = true)]
pub struct Args {
    #[command(subcommand)]
    command: Option<Command>,
    /// Also those that have ended
    #[arg(long)]
    expired: bool,
    /// Only those that have each of these words in their matchers, author or comment
    #[arg(long, value_name = "WORDS")]
    search: Option<String>,
    #[command(flatten)]
    target: Target,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Silence the alerts that match, and print the silence's id
    Add(Add),
    /// End a silence now
    Expire {
        id: String,
        #[command(flatten)]
        target: Target,
    },
}

#[derive(clap::Args)]
struct Add {
    /// Such as alertname=Watchdog or 'instance=~db-.*'. An alert is silenced if it matches all
    #[arg(value_name = "MATCHER", required = true)]
    matchers: Vec<String>,
    /// Why
    #[arg(short, long)]
    comment: String,
    /// How long it lasts
    #[arg(short, long, default_value = "2h")]
    duration: String,
    /// When it begins, such as 2026-01-31T08:00:00Z [default: now]
    #[arg(long, value_name = "TIME")]
    starts: Option<String>,
    #[command(flatten)]
    target: Target,
}

pub async fn run(Args { command, expired, search, target }: Args) -> anyhow::Result<()> {
    match command {
        Some(Command::Add(silence)) => add(silence).await,
        Some(Command::Expire { id, target }) => expire(id, target).await,
        None => list(expired, search.unwrap_or_default(), target).await,
    }
}

async fn list(expired: bool, search: String, target: Target) -> anyhow::Result<()> {
    let mut client = target.connect().await?;
    let (namespace, name) = (target.namespace, target.cluster);
    let request = ListSilencesRequest { namespace, name, expired, search, ..ListSilencesRequest::default() };
    let reply = client.list_silences(request).await?.into_inner();
    let row = |silence: &Silence| {
        let Silence { id, matchers, state, ends, author, comment, .. } = silence.clone();
        [id, state, ends, matchers.join(", "), author, comment]
    };
    output::reply(target.output, &reply, |reply| match &reply.silences[..] {
        [] => "No silences.".into(),
        silences => output::table(["ID", "STATE", "ENDS", "MATCHERS", "AUTHOR", "COMMENT"], silences.iter().map(row)),
    })?;
    output::gaps(&reply.notes, false);
    Ok(())
}

/// Standard output has the id alone, for a script that expires the silence later.
async fn add(Add { matchers, comment, duration, starts, target }: Add) -> anyhow::Result<()> {
    let mut client = target.connect().await?;
    let (namespace, name, starts) = (target.namespace, target.cluster, starts.unwrap_or_default());
    let request = AddSilenceRequest { namespace, name, matchers, comment, duration, starts };
    let silence = client.add_silence(request).await?.into_inner().silence.unwrap_or_default();
    output::reply(target.output, &silence, |silence| output::plain(&silence.id))?;
    output::print_aside(&output::plain(&format!("Silenced {} until {}.", silence.matchers.join(", "), silence.ends)));
    Ok(())
}

async fn expire(id: String, target: Target) -> anyhow::Result<()> {
    let mut client = target.connect().await?;
    let request = ExpireSilenceRequest { namespace: target.namespace, name: target.cluster, id: id.clone() };
    output::reply(target.output, client.expire_silence(request).await?.get_ref(), |_| format!("Expired {id}."))
}
