//! Which server and cluster a command talks to.

use std::time::Duration;

use anyhow::Context;
use tonic::transport::{Channel, Endpoint};

use super::output::Format;
use crate::api::proto::v1::monitoring_client::MonitoringClient;

pub type Client = MonitoringClient<Channel>;

#[derive(clap::Args, Clone)]
pub struct Target {
    /// The cluster's namespace [default: the server's first]
    #[arg(short, long, default_value = "", hide_default_value = true)]
    pub namespace: String,
    /// The cluster's name [default: the server's default]
    #[arg(long, value_name = "NAME", default_value = "", hide_default_value = true)]
    pub cluster: String,
    /// Print for scripts
    #[arg(short, long, value_name = "FORMAT")]
    pub output: Option<Format>,
    /// The server's gRPC address
    #[arg(long, env = "NARTHEX_ADDRESS", value_name = "HOST:PORT", default_value = "127.0.0.1:11090")]
    address: String,
}

impl Target {
    pub async fn connect(&self) -> anyhow::Result<Client> {
        let endpoint =
            Endpoint::from_shared(format!("http://{}", self.address)).context("--address must be HOST:PORT")?;
        let channel =
            endpoint.connect_timeout(Duration::from_secs(10)).timeout(Duration::from_secs(120)).connect().await;
        let channel = channel.with_context(|| {
            format!("no server answers at {}. Start `narthex serve`, or give --address", self.address)
        })?;
        // A list of monitors can pass the default of 4 MiB.
        Ok(MonitoringClient::new(channel).max_decoding_message_size(64 << 20))
    }
}
