//! `narthex members`, on a hub.

mod set;
mod show;

use super::connection::Target;
use super::output;
use crate::api::proto::v1::{
    GetMemberRequest, InviteMemberRequest, ListMembersRequest, RemoveMemberRequest, RevokeMemberRequest,
};

#[derive(clap::Args)]
#[command(args_conflicts_with_subcommands = true)]
pub struct Args {
    #[command(subcommand)]
    command: Option<Command>,
    /// Show all about this member
    name: Option<String>,
    #[command(flatten)]
    target: Target,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Print the token with which a cluster joins, once. For a member that exists, it replaces its keys
    Invite {
        #[command(flatten)]
        member: One,
        /// How long the token works, up to 30d
        #[arg(long, value_name = "DURATION", default_value = "24h")]
        ttl: String,
    },
    /// Change a member's rate limit or settings
    Set(Box<set::Args>),
    /// Stop a member's sending. It goes on scraping and alerting
    Suspend(set::Switch),
    /// Let a suspended member send again
    Resume(set::Switch),
    /// Erase a member's keys and its invitation. Its samples stay
    Revoke(One),
    /// Delete a member. Its samples stay
    Remove(One),
}

#[derive(clap::Args)]
struct One {
    /// The member's name, which is the label cluster of its series
    name: String,
    #[command(flatten)]
    target: Target,
}

pub async fn run(Args { command, name, target }: Args) -> anyhow::Result<()> {
    match (command, name) {
        (Some(Command::Invite { member, ttl }), _) => invite(member, ttl).await,
        (Some(Command::Set(args)), _) => set::run(*args).await,
        (Some(Command::Suspend(switch)), _) => switch.suspend(true).await,
        (Some(Command::Resume(switch)), _) => switch.suspend(false).await,
        (Some(Command::Revoke(member)), _) => revoke(member).await,
        (Some(Command::Remove(member)), _) => remove(member).await,
        (None, Some(member)) => {
            let request = GetMemberRequest { namespace: target.namespace.clone(), member };
            let reply = target.connect().await?.get_member(request).await?;
            output::reply(target.output, &reply.into_inner().member.unwrap_or_default(), show::one)
        }
        (None, None) => {
            let request = ListMembersRequest { namespace: target.namespace.clone(), ..Default::default() };
            let reply = target.connect().await?.list_members(request).await?;
            output::reply(target.output, reply.get_ref(), |reply| show::table(&reply.members))
        }
    }
}

/// Standard output has the token alone, so that it can go to a file.
async fn invite(One { name, target }: One, ttl: String) -> anyhow::Result<()> {
    let request = InviteMemberRequest { namespace: target.namespace.clone(), member: name.clone(), ttl };
    let reply = target.connect().await?.invite_member(request).await?.into_inner();
    output::reply(target.output, &reply, |reply| reply.token.clone())?;
    let until = &reply.expires;
    output::print_aside(&format!(
        "The token works once, until {until}. On {name}: narthex join --token-file FILE --wait"
    ));
    reply.notes.iter().for_each(|note| output::print_aside(&format!("note: {}", output::plain(note))));
    Ok(())
}

async fn revoke(One { name, target }: One) -> anyhow::Result<()> {
    let request = RevokeMemberRequest { namespace: target.namespace.clone(), member: name.clone() };
    let reply = target.connect().await?.revoke_member(request).await?;
    output::reply(target.output, reply.get_ref(), |_| format!("Revoked {name}. Its samples stay until retention."))
}

async fn remove(One { name, target }: One) -> anyhow::Result<()> {
    let request = RemoveMemberRequest { namespace: target.namespace.clone(), member: name.clone() };
    let reply = target.connect().await?.remove_member(request).await?;
    output::reply(target.output, reply.get_ref(), |_| format!("Removed {name}. Its samples stay until retention."))
}
