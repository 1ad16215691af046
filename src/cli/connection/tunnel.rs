//! Reaches the chart's server by a port-forward through the API server.
//!
//! The server gets the kubeconfig's token, so it is never found by searching: anyone can label a pod in a namespace of
//! their own. Its namespace comes from the user, or from a ClusterRole, which only an administrator can write.

use anyhow::{Context, bail, ensure};
use k8s_openapi::api::core::v1::Pod;
use kube::client::ConfigExt;
use kube::config::KubeConfigOptions;
use rustls::ClientConfig;
use tonic::transport::Channel;
use tower::{BoxError, Layer, ServiceExt};

use super::credentials::Bearer;
use super::{Target, secure};
use crate::k8s::{Kube, Query};
use crate::model::object::{Key, text};
use crate::model::{kinds, labels};
use crate::syntax::names;

/// The chart fixes the container's port.
const PORT: u16 = 11090;
const NAMESPACE_ANNOTATION: &str = "narthex.dev/server-namespace";
const RIGHTS: &str = "The chart's `connect` value grants the rights that this takes";

pub async fn open(target: &Target) -> anyhow::Result<(Channel, Bearer)> {
    let credentials = &target.credentials;
    let config = kubeconfig(target).await?;
    let client = kube::Client::try_from(config.clone())?;
    let kube = Kube::new(client.clone());
    let (namespace, release) = locate(&kube, target.release.as_deref().unwrap_or(labels::NARTHEX)).await?;

    let key = Key::new(kinds::CONFIG_MAP, &namespace, &format!("{release}-connect"));
    let published = kube.get(&key).await.with_context(|| format!("can't read {key}. {RIGHTS}"))?;
    let published = published.with_context(|| format!("{key} doesn't exist. Check --release"))?;
    let name = credentials.server_name.as_deref().unwrap_or(text(&published.json["data"]["serverName"]));
    let mut tls = credentials.tls(text(&published.json["data"]["ca.crt"]))?;
    let bearer =
        if credentials.name_the_caller() { credentials.bearer()? } else { identify(&config, &mut tls).await? };

    let pod = ready_pod(&kube, &namespace, &release).await?;
    let failed = format!("can't reach the pod {namespace}/{pod}");
    let pods = kube::Api::<Pod>::namespaced(client, &namespace);
    let dial = move || {
        let (pods, pod) = (pods.clone(), pod.clone());
        async move {
            let forward = pods.portforward(&pod, &[PORT]).await;
            let mut forward = forward.with_context(|| format!("the port-forward failed. {RIGHTS}"))?;
            forward.take_stream(PORT).context("the port-forward has no stream")
        }
    };
    let channel = secure(&format!("{release}.{namespace}.svc:{PORT}"), name, tls, dial).await.context(failed)?;
    Ok((channel, bearer))
}

async fn kubeconfig(target: &Target) -> anyhow::Result<kube::Config> {
    let mut config = match &target.context {
        Some(context) => {
            let options = KubeConfigOptions { context: Some(context.clone()), ..Default::default() };
            kube::Config::from_kubeconfig(&options).await.context("--context")?
        }
        None => kube::Config::infer().await.ok().context("there is no usable kubeconfig. Set KUBECONFIG")?,
    };
    config.default_retry = false;
    let is_verified = !config.accept_invalid_certs && config.cluster_url.scheme_str() == Some("https");
    ensure!(
        is_verified || target.credentials.ca.is_some(),
        "the kubeconfig doesn't verify the API server, so it can't vouch for Narthex's certificate. Give --ca"
    );
    Ok(config)
}

/// The namespace and name of a release.
async fn locate(kube: &Kube, release: &str) -> anyhow::Result<(String, String)> {
    if let Some(fault) = release.splitn(2, '/').find_map(|part| names::dns_label(part).err()) {
        bail!("--release must be NAME or NAMESPACE/NAME: {fault}");
    }
    if let Some((namespace, name)) = release.split_once('/') {
        return Ok((namespace.into(), name.into()));
    }
    let key = Key::new(kinds::CLUSTER_ROLE, "", &format!("{release}-locate"));
    let role = kube.get(&key).await;
    let role = role.with_context(|| format!("can't read {key}. {RIGHTS}; or give --release NAMESPACE/{release}"))?;
    match role.as_ref().map_or("", |role| role.annotation(NAMESPACE_ANNOTATION)) {
        "" => bail!("the cluster has no Helm release {release}. Install the chart, or give --release"),
        namespace => Ok((namespace.into(), release.into())),
    }
}

async fn ready_pod(kube: &Kube, namespace: &str, release: &str) -> anyhow::Result<String> {
    let selector = format!("{}={},{}={release}", labels::COMPONENT, labels::NARTHEX, labels::INSTANCE);
    let pods = kube.list(&Query::within(kinds::POD, namespace).labels(selector)).await;
    let pods = pods.with_context(|| format!("can't list the pods in namespace {namespace}. {RIGHTS}"))?;
    let ready = pods.iter().find(|pod| pod.is_true("Ready") && !pod.is_terminating());
    Ok(ready.with_context(|| format!("no pod of {namespace}/{release} is ready"))?.name().to_owned())
}

/// The kubeconfig's token. Without one, its client certificate goes into `tls`.
async fn identify(config: &kube::Config, tls: &mut ClientConfig) -> anyhow::Result<Bearer> {
    const FIX: &str = "Give a token: --token \"$(kubectl create token SERVICE_ACCOUNT)\"";
    // Going on would act with the rights of the real user.
    ensure!(config.auth_info.impersonate.is_none(), "the kubeconfig impersonates a user, and Narthex can't. {FIX}");
    if let Some(layer) = config.auth_layer()? {
        // kube reveals a token, from whichever source, only by adding it to a request.
        let echo = async |request: http::Request<String>| Ok::<_, BoxError>(http::Response::new(request));
        let reply = layer.layer(tower::service_fn(echo)).oneshot(http::Request::new(String::new())).await;
        let request = reply.map_err(anyhow::Error::from_boxed)?.into_body();
        let header = request.headers().get(http::header::AUTHORIZATION).and_then(|header| header.to_str().ok());
        if let Some(token) = header.and_then(|header| header.strip_prefix("Bearer ")) {
            return Bearer::new(token.trim());
        }
    }
    tls.client_auth_cert_resolver = config.rustls_client_config()?.client_auth_cert_resolver;
    ensure!(tls.client_auth_cert_resolver.has_certs(), "the kubeconfig has no token and no certificate. {FIX}");
    Ok(Bearer::default())
}
