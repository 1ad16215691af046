//! `narthex ui`: the console on loopback, with its calls made over the CLI's connection.

mod guard;
mod link;

use std::io::Write;
use std::net::{Ipv4Addr, SocketAddr};
use std::sync::Arc;

use anyhow::Context;
use axum::middleware::from_fn_with_state;
use serde_json::json;
use tempfile::NamedTempFile;
use tokio_util::sync::CancellationToken;

use self::guard::Guard;
use self::link::Link;
use super::connection::Target;
use super::{daemon, output};
use crate::api::gateway;
use crate::api::proto::v1::GetCallerRequest;
use crate::k8s::random;
use crate::model::cluster::ClusterId;
use crate::validate;

#[derive(clap::Args)]
pub struct Args {
    /// The port on 127.0.0.1 [default: any free one]
    #[arg(long, default_value_t = 0, hide_default_value = true)]
    port: u16,
    /// Only print the address
    #[arg(long)]
    no_browser: bool,
    #[command(flatten)]
    target: Target,
}

pub async fn run(Args { port, no_browser, target }: Args) -> anyhow::Result<()> {
    let stop = daemon::stop_signal()?;
    let connection = target.open().await?;
    let request = GetCallerRequest { namespace: target.namespace.clone(), name: target.cluster.clone() };
    let caller = match connection.client().get_caller(request).await {
        Err(status) if status.code() == tonic::Code::Unimplemented => {
            anyhow::bail!("the server is older than this command. Upgrade it")
        }
        reply => reply?.into_inner(),
    };
    let listener = daemon::bind(SocketAddr::from((Ipv4Addr::LOCALHOST, port))).await?;
    let (address, key) = (listener.local_addr()?, random::hex(64)?);
    // They go into a page and a terminal, and come from whatever answers at the server's address.
    validate::cluster_id(&ClusterId::new(&caller.namespace, &caller.name))?;
    let is_named = !target.namespace.is_empty() || !target.cluster.is_empty();
    let view = if is_named { format!("/clusters/{}/{}", caller.namespace, caller.name) } else { "/".into() };
    let url = format!("http://{address}/ui/#{view}?key={key}");
    match target.output {
        Some(format) => output::data(format, &json!({"url": url})),
        None => output::print(&url),
    }
    let who = if caller.user.is_empty() { "you" } else { &caller.user };
    output::print_aside(&format!("Whoever has this address acts as {}. Ctrl-C ends it.", output::plain(who)));
    let _page = (!no_browser).then(|| open_browser(&url).inspect_err(|error| eprintln!("note: {error:#}")));

    let guard = Arc::new(Guard::new(address.port(), &key));
    let routes = gateway::router(Link::new(target, connection), CancellationToken::new());
    tokio::select! {
        ended = axum::serve(listener, routes.layer(from_fn_with_state(guard, guard::check))) => Ok(ended?),
        () = stop => Ok(()),
    }
}

/// Every user can read a command's arguments. So the browser gets a file that only this one can read, which leads on.
fn open_browser(url: &str) -> anyhow::Result<NamedTempFile> {
    let mut page = tempfile::Builder::new().prefix("narthex-ui-").suffix(".html").tempfile()?;
    write!(page, r#"<!doctype html><meta http-equiv="refresh" content="0;url={url}"><a href="{url}">Narthex</a>"#)?;
    open::that_detached(page.path()).context("no browser was started, so open the address yourself")?;
    Ok(page)
}
