//! How the API server is reached, and as whom: by the kubeconfig as kubectl reads it, or as the pod's ServiceAccount.

mod oidc;
pub(super) mod proxy;

use std::sync::Arc;

use anyhow::{Context, anyhow};
use http::{Request, Response, header};
use kube::client::ConfigExt;
use kube::config::{KubeConfigOptions, Kubeconfig, KubeconfigError};
use tower::{BoxError, Layer, ServiceExt};

use self::oidc::Oidc;
use self::proxy::Proxy;

pub struct Access {
    pub config: kube::Config,
    proxy: Option<Proxy>,
    oidc: Option<Arc<Oidc>>,
}

impl Access {
    /// The kubeconfig's current context, or else the pod's ServiceAccount, which uses no proxy.
    pub async fn infer() -> anyhow::Result<Self> {
        match read_kubeconfig(None).await {
            Ok((config, kubeconfig)) => Self::of_kubeconfig(config, &kubeconfig),
            Err(error) => {
                let config = kube::Config::incluster().map_err(|_| error)?;
                Ok(Self { config, proxy: None, oidc: None })
            }
        }
    }

    pub async fn of_context(context: &str) -> anyhow::Result<Self> {
        let (config, kubeconfig) = read_kubeconfig(Some(context)).await?;
        Self::of_kubeconfig(config, &kubeconfig)
    }

    fn of_kubeconfig(mut config: kube::Config, kubeconfig: &Kubeconfig) -> anyhow::Result<Self> {
        let context = kubeconfig.contexts.iter().find(|named| Some(&named.name) == kubeconfig.current_context.as_ref());
        let context = context.and_then(|named| named.context.as_ref()).context("the kubeconfig has no context")?;
        let cluster = kubeconfig.clusters.iter().find(|named| named.name == context.cluster);
        let proxy_url = cluster.and_then(|named| named.cluster.as_ref()?.proxy_url.as_deref());
        let proxy = match proxy_url.filter(|url| !url.is_empty()) {
            Some(url) => Some(Proxy::parse("the kubeconfig's proxy-url", url)?),
            None => Proxy::from_environment(&config.cluster_url)?,
        };
        let provider = config.auth_info.auth_provider.take_if(|provider| provider.name == "oidc");
        let oidc = provider.map(|provider| Oidc::new(context.user.clone().unwrap_or_default(), provider.config));
        Ok(Self { config, proxy, oidc })
    }

    /// The proxy's host and port, if there is one.
    pub fn proxy(&self) -> Option<String> {
        self.proxy.as_ref().map(Proxy::address)
    }

    pub fn client(&self) -> anyhow::Result<kube::Client> {
        let client = proxy::client(self.config.clone(), self.proxy.as_ref())?;
        let Some(oidc) = self.oidc.clone() else { return Ok(client) };
        let signed = tower::service_fn(move |mut request: Request<kube::client::Body>| {
            let (client, oidc) = (client.clone(), Arc::clone(&oidc));
            async move {
                let mut bearer = header::HeaderValue::try_from(format!("Bearer {}", oidc.token().await?))?;
                bearer.set_sensitive(true);
                request.headers_mut().insert(header::AUTHORIZATION, bearer);
                Ok::<_, BoxError>(client.send(request).await?)
            }
        });
        Ok(kube::Client::new(signed, &self.config.default_namespace))
    }

    /// The bearer token that the API server gets, if it gets one.
    pub async fn token(&self) -> anyhow::Result<Option<String>> {
        if let Some(oidc) = &self.oidc {
            return Arc::clone(oidc).token().await.map(Some).map_err(anyhow::Error::msg);
        }
        let Some(layer) = self.config.auth_layer()? else { return Ok(None) };
        // kube reveals a token, from whichever source, only by adding it to a request.
        let echo = async |request: Request<String>| Ok::<_, BoxError>(Response::new(request));
        let reply = layer.layer(tower::service_fn(echo)).oneshot(Request::new(String::new())).await;
        let request = reply.map_err(anyhow::Error::from_boxed)?.into_body();
        let header = request.headers().get(header::AUTHORIZATION).and_then(|header| header.to_str().ok());
        Ok(header.and_then(|header| header.strip_prefix("Bearer ")).map(|token| token.trim().to_owned()))
    }
}

/// The kubeconfig that is returned has `context`, if one is given, as its current one.
async fn read_kubeconfig(context: Option<&str>) -> anyhow::Result<(kube::Config, Kubeconfig)> {
    let mut kubeconfig = Kubeconfig::read().map_err(explain)?;
    if let Some(context) = context {
        kubeconfig.current_context = Some(context.to_owned());
    }
    // Without a proxy-url, kube fails on an HTTPS_PROXY that it can't parse, even where that doesn't apply.
    let mut for_kube = kubeconfig.clone();
    for cluster in for_kube.clusters.iter_mut().filter_map(|named| named.cluster.as_mut()) {
        cluster.proxy_url = Some("http://unused.invalid".into());
    }
    let options = KubeConfigOptions::default();
    let mut config = kube::Config::from_custom_kubeconfig(for_kube, &options).await.map_err(explain)?;
    config.proxy_url = None;
    Ok((config, kubeconfig))
}

fn explain(error: KubeconfigError) -> anyhow::Error {
    match error {
        // The parser quotes the lines around a fault, which can hold a credential.
        KubeconfigError::Parse(_) => anyhow!("the kubeconfig is malformed. `kubectl config view` says where"),
        error => anyhow!("{error}"),
    }
}
