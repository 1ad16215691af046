//! Which proxy kubectl would use, and a client that goes through it.
//!
//! kube's own support differs from kubectl's. It fails on an empty entry in NO_PROXY, sends loopback to the proxy,
//! gives a SOCKS proxy no password, and quotes the password in errors.

use std::net::IpAddr;

use anyhow::Context;
use http::Uri;
use hyper_util::client::legacy::Client;
use hyper_util::client::legacy::connect::proxy::{SocksV5, Tunnel};
use hyper_util::client::proxy::matcher::{Intercept, Matcher};
use hyper_util::rt::{TokioExecutor, TokioTimer};
use kube::client::ConfigExt;
use tower::{BoxError, ServiceBuilder, ServiceExt};

use crate::k8s::error::root_cause;

const FORM: &str = "must be [http|https|socks5://][USER:PASSWORD@]HOST[:PORT], with the password percent-encoded";

#[derive(Clone)]
pub struct Proxy {
    /// The setting that named it.
    source: &'static str,
    /// Its URI is without the password.
    route: Intercept,
}

impl Proxy {
    pub fn from_environment(server: &Uri) -> anyhow::Result<Option<Self>> {
        let variable = |name: &str| {
            let mut values = [name.to_owned(), name.to_lowercase()].into_iter().flat_map(std::env::var);
            values.find(|value| !value.is_empty())
        };
        let url = variable("HTTPS_PROXY").filter(|_| !is_exempt(server, &variable("NO_PROXY").unwrap_or_default()));
        url.map(|url| Self::parse("HTTPS_PROXY", &url)).transpose()
    }

    pub fn parse(source: &'static str, url: &str) -> anyhow::Result<Self> {
        let route = Matcher::builder().all(url).build().intercept(&Uri::from_static("https://any"));
        let is_usable = |route: &Intercept| {
            // An unencoded `/` or `@` in a password would leave a part of it in the address, which is shown.
            let is_cut = url.rsplit_once('@').is_some_and(|(login, _)| {
                login.split_once("://").map_or(login, |(_, login)| login).contains(['/', '@', '?', '#'])
            });
            !is_cut && matches!(route.uri().scheme_str(), Some("http" | "https" | "socks5" | "socks5h"))
        };
        Ok(Self { source, route: route.filter(is_usable).with_context(|| format!("{source} {FORM}"))? })
    }

    pub fn address(&self) -> String {
        let uri = self.route.uri();
        let usual_port = match uri.scheme_str() {
            Some("http") => 80,
            Some("https") => 443,
            _ => 1080,
        };
        format!("{}:{}", uri.host().unwrap_or_default(), uri.port_u16().unwrap_or(usual_port))
    }

    fn is_socks(&self) -> bool {
        self.route.uri().scheme_str().is_some_and(|scheme| scheme.starts_with("socks"))
    }

    fn is_tls(&self) -> bool {
        self.route.uri().scheme_str() == Some("https")
    }

    /// How the proxy itself is reached. With TLS, it may have the cluster's CA or one of the system's.
    fn settings(&self, config: &kube::Config) -> anyhow::Result<kube::Config> {
        let scheme = if self.is_tls() { "https" } else { "http" };
        let mut roots = config.root_cert.clone().unwrap_or_default();
        if self.is_tls() {
            roots.extend(rustls_native_certs::load_native_certs().certs.iter().map(|root| root.to_vec()));
        }
        let mut settings = kube::Config::new(format!("{scheme}://{}", self.address()).parse()?);
        settings.root_cert = Some(roots);
        settings.accept_invalid_certs = config.accept_invalid_certs;
        Ok(settings)
    }

    fn blame(&self, error: &(dyn std::error::Error + 'static)) -> BoxError {
        format!("the proxy {} failed ({}). Check {}", self.address(), root_cause(error), self.source).into()
    }
}

/// Whether HTTPS_PROXY leaves this server alone.
fn is_exempt(server: &Uri, no_proxy: &str) -> bool {
    let host = server.host().unwrap_or_default().trim_matches(['[', ']']);
    let is_loopback = host == "localhost" || host.parse::<IpAddr>().is_ok_and(|address| address.is_loopback());
    // The matcher knows no ports and no `*.`, and its `*` matches no address.
    let port = format!(":{}", server.port_u16().unwrap_or(443));
    let entries: Vec<_> = no_proxy.split(',').map(str::trim).collect();
    let hosts = entries.iter().map(|entry| entry.trim_end_matches(&port).trim_matches(['*', '[', ']']));
    let matcher = Matcher::builder().https("proxy").no(Vec::from_iter(hosts).join(",")).build();
    is_loopback || entries.contains(&"*") || matcher.intercept(server).is_none()
}

pub fn client(mut config: kube::Config, proxy: Option<&Proxy>) -> anyhow::Result<kube::Client> {
    // Every caller retries by its own rules, within its own deadline.
    config.default_retry = false;
    config.proxy_url = None;
    let Some(proxy) = proxy.cloned() else { return Ok(kube::Client::try_from(config)?) };
    let settings = proxy.settings(&config)?;
    let (to_proxy, address) = (settings.rustls_https_connector()?, settings.cluster_url);
    let mut tunnel = Tunnel::new(address.clone(), to_proxy.clone());
    let mut socks = SocksV5::new(address, to_proxy);
    if let Some(login) = proxy.route.basic_auth() {
        tunnel = tunnel.with_auth(login.clone());
    }
    if let Some((user, password)) = proxy.route.raw_auth() {
        socks = socks.with_auth(user.into(), password.into());
    }
    let to_server = tower::service_fn(move |server: Uri| {
        let (proxy, tunnel, socks) = (proxy.clone(), tunnel.clone(), socks.clone());
        async move {
            if proxy.is_socks() {
                socks.oneshot(server).await.map_err(|error| proxy.blame(&error))
            } else {
                tunnel.oneshot(server).await.map_err(|error| proxy.blame(&error))
            }
        }
    });
    let connector = config.rustls_https_connector_with_connector(to_server)?;
    let service = ServiceBuilder::new()
        .layer(config.base_uri_layer())
        .option_layer(config.auth_layer()?)
        .layer(config.extra_headers_layer()?)
        .map_err(BoxError::from)
        .service(Client::builder(TokioExecutor::new()).pool_timer(TokioTimer::new()).build(connector));
    Ok(kube::Client::new(service, config.default_namespace))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_proxy_is_read_as_kubectl_reads_it() {
        for (server, no_proxy, expected) in [
            ("https://api.example.test", "", false),
            ("https://api.example.test", ",other.test, example.test,", true),
            ("https://api.example.test", "*.example.test", true),
            ("https://api.example.test", "ample.test", false),
            ("https://api.example.test:6443", "api.example.test:6443", true),
            ("https://api.example.test:6443", "api.example.test:443", false),
            ("https://192.0.2.1:6443", "a,*", true),
            ("https://192.0.2.1:6443", "192.0.2.0/24", true),
            ("https://192.0.2.1:6443", "192.0.2.2", false),
            ("https://[2001:db8::1]:6443", "[2001:db8::1]:6443", true),
            ("https://127.0.0.1:6443", "", true),
            ("https://localhost:6443", "", true),
            ("http://api.example.test", "", true),
        ] {
            assert_eq!(is_exempt(&server.parse().unwrap(), no_proxy), expected, "{server} with {no_proxy}");
        }
    }

    #[test]
    fn neither_the_address_nor_a_refusal_shows_the_password() {
        let shown =
            |url| Proxy::parse("HTTPS_PROXY", url).map_or_else(|error| error.to_string(), |proxy| proxy.address());
        assert_eq!(shown("me:hunter2@proxy.test:3128"), "proxy.test:3128");
        assert_eq!(shown("https://me:hunter%402@proxy.test/"), "proxy.test:443");
        assert_eq!(shown("socks5://me:hunter2@proxy.test"), "proxy.test:1080");
        for url in ["ftp://me:hunter2@a", "socks4://a", "http://me:a@hunter2@b", "http://me:1234/5@a", "a b"] {
            assert_eq!(shown(url), format!("HTTPS_PROXY {FORM}"));
        }
    }
}
