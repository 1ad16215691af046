//! How the CLI verifies a server, and proves who it is.

use std::path::PathBuf;

use anyhow::Context;
use rustls::ClientConfig;
use tonic::metadata::AsciiMetadataValue;
use tonic::service::Interceptor;

use crate::api::tls;

#[derive(clap::Args, Clone, Default)]
pub struct Credentials {
    /// The CA of the server's certificate [default: the chart's, or the system's]
    #[arg(long, env = "NARTHEX_CA", value_name = "FILE", help_heading = "Connection")]
    pub ca: Option<PathBuf>,
    /// The name in the server's certificate [default: the address's host]
    #[arg(long, value_name = "NAME", help_heading = "Connection")]
    pub server_name: Option<String>,
    /// A Kubernetes token. It is sent only over verified TLS
    #[arg(long, env = "NARTHEX_TOKEN", hide_env_values = true, help_heading = "Connection")]
    token: Option<String>,
    /// A file with the token. It outranks --token
    #[arg(long, env = "NARTHEX_TOKEN_FILE", value_name = "FILE", help_heading = "Connection")]
    token_file: Option<PathBuf>,
    /// A client certificate
    #[arg(long, value_name = "FILE", requires = "client_key", help_heading = "Connection")]
    client_cert: Option<PathBuf>,
    /// The client certificate's key
    #[arg(long, value_name = "FILE", requires = "client_cert", help_heading = "Connection")]
    client_key: Option<PathBuf>,
}

/// Adds the Authorization header, if there is one.
#[derive(Clone, Default)]
pub struct Bearer(Option<AsciiMetadataValue>);

impl Bearer {
    pub fn new(token: &str) -> anyhow::Result<Self> {
        anyhow::ensure!(!token.is_empty(), "the token is empty; `kubectl create token` makes one");
        let is_word = token.chars().all(|c| c.is_ascii_graphic());
        anyhow::ensure!(is_word, "the token must be one word of ASCII, without \"Bearer\"");
        let mut header: AsciiMetadataValue = format!("Bearer {token}").parse()?;
        header.set_sensitive(true);
        Ok(Self(Some(header)))
    }
}

impl Interceptor for Bearer {
    fn call(&mut self, mut request: tonic::Request<()>) -> Result<tonic::Request<()>, tonic::Status> {
        if let Some(header) = &self.0 {
            request.metadata_mut().insert("authorization", header.clone());
        }
        Ok(request)
    }
}

impl Credentials {
    fn token(&self) -> Option<&str> {
        self.token.as_deref().map(str::trim).filter(|token| !token.is_empty())
    }

    pub fn name_the_caller(&self) -> bool {
        self.token().is_some() || self.token_file.is_some() || self.client_cert.is_some()
    }

    pub fn need_tls(&self) -> bool {
        self.name_the_caller() || self.ca.is_some() || self.server_name.is_some()
    }

    pub fn bearer(&self) -> anyhow::Result<Bearer> {
        match &self.token_file {
            Some(file) => {
                Bearer::new(String::from_utf8_lossy(&tls::read("--token-file", file)?).trim()).context("--token-file")
            }
            None => self.token().map_or_else(|| Ok(Bearer::default()), Bearer::new).context("--token"),
        }
    }

    /// Trusts `--ca`, or else `published_ca`, or else the system's CAs.
    pub fn tls(&self, published_ca: &str) -> anyhow::Result<ClientConfig> {
        let roots = match &self.ca {
            Some(file) => tls::roots(&tls::read("--ca", file)?).context("--ca")?,
            None if !published_ca.is_empty() => tls::roots(published_ca.as_bytes()).context("the chart's CA")?,
            None => tls::system_roots(),
        };
        let builder = ClientConfig::builder_with_provider(tls::provider()).with_safe_default_protocol_versions()?;
        let builder = builder.with_root_certificates(roots);
        let Some((chain, key)) = self.client_cert.as_ref().zip(self.client_key.as_ref()) else {
            return Ok(builder.with_no_client_auth());
        };
        let chain = tls::certificates(&tls::read("--client-cert", chain)?).context("--client-cert")?;
        let key = tls::private_key(&tls::read("--client-key", key)?).context("--client-key")?;
        builder.with_client_auth_cert(chain, key).context("--client-key must be the key of --client-cert")
    }
}
