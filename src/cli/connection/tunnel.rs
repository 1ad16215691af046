//! Reaches the chart's server through the API server: by a port-forward, or else by its proxy for Services.
//!
//! The server gets the kubeconfig's token, so it is never found by searching: anyone can label a pod in a namespace of
//! their own. Its namespace comes from the user, or from a ClusterRole, which only an administrator can write.

use anyhow::{Context, bail, ensure};
use http::{Request, StatusCode, header};
use hyper_util::rt::TokioIo;
use k8s_openapi::api::core::v1::Pod;
use kube::Client;
use kube::client::ConfigExt;
use rustls::ClientConfig;
use tokio::io::{AsyncRead, AsyncWrite};

use super::credentials::Bearer;
use super::{Connection, Target, secure};
use crate::api::UPGRADE_PROTOCOL;
use crate::k8s::{self, Access, Kube, Query};
use crate::model::object::{Key, text};
use crate::model::{kinds, labels};
use crate::syntax::names;

/// The chart fixes the container's port.
const PORT: u16 = 11090;
const PORT_NAME: &str = "grpc";
const NAMESPACE_ANNOTATION: &str = "narthex.dev/server-namespace";
const RIGHTS: &str = "The chart's `teams` or `connect` value grants the rights that this takes";

pub async fn open(target: &Target) -> anyhow::Result<Connection> {
    let credentials = &target.credentials;
    let access = kubeconfig(target).await?;
    let client = access.client()?;
    let kube = Kube::new(client.clone());
    let (namespace, release) = locate(&kube, target.release.as_deref().unwrap_or(labels::NARTHEX)).await?;

    let key = Key::new(kinds::CONFIG_MAP, &namespace, &format!("{release}-connect"));
    let published = kube.get(&key).await.map_err(|error| unreadable(&key, error, RIGHTS))?;
    let published = published.with_context(|| format!("{key} doesn't exist. Check --release"))?;
    let name = credentials.server_name.as_deref().unwrap_or(text(&published.json["data"]["serverName"]));
    let mut tls = credentials.tls(text(&published.json["data"]["ca.crt"]))?;
    let bearer =
        if credentials.name_the_caller() { credentials.bearer()? } else { identify(&access, &mut tls).await? };

    let (address, pod) = (format!("{release}.{namespace}.svc:{PORT}"), best_pod(&kube, &namespace, &release).await?);
    let failed = match &pod {
        Some(pod) => format!("can't reach the pod {namespace}/{pod}"),
        None => format!("can't reach the Service {namespace}/{release}"),
    };
    let dial = move || dial(client.clone(), namespace.clone(), release.clone(), pod.clone());
    Ok(Connection { channel: secure(&address, name, tls, dial).await.context(failed)?, bearer, is_tunnel: true })
}

trait Stream: AsyncRead + AsyncWrite + Unpin + Send {}

impl<S: AsyncRead + AsyncWrite + Unpin + Send> Stream for S {}

/// A port-forward also reaches a pod that is not ready. The proxy takes a right to no more than the server's port.
async fn dial(
    client: Client,
    namespace: String,
    release: String,
    pod: Option<String>,
) -> anyhow::Result<Box<dyn Stream>> {
    let Some(pod) = pod else { return proxy(&client, &namespace, &release).await };
    match kube::Api::<Pod>::namespaced(client.clone(), &namespace).portforward(&pod, &[PORT]).await {
        Ok(mut forward) => Ok(Box::new(forward.take_stream(PORT).context("the port-forward has no stream")?)),
        Err(error) => proxy(&client, &namespace, &release)
            .await
            .map_err(|_| error)
            .with_context(|| format!("the port-forward failed. {RIGHTS}")),
    }
}

async fn proxy(client: &Client, namespace: &str, release: &str) -> anyhow::Result<Box<dyn Stream>> {
    let request = Request::get(format!("/api/v1/namespaces/{namespace}/services/{release}:{PORT_NAME}/proxy/"))
        .header(header::CONNECTION, "Upgrade")
        .header(header::UPGRADE, UPGRADE_PROTOCOL);
    let reply = client.send(request.body(Vec::new().into())?).await?;
    match reply.status() {
        StatusCode::SWITCHING_PROTOCOLS => Ok(Box::new(TokioIo::new(hyper::upgrade::on(reply).await?))),
        StatusCode::FORBIDDEN => bail!("Kubernetes refuses to proxy to it. {RIGHTS}"),
        other => bail!("Kubernetes's proxy answers {other}. Check that a pod of it is ready"),
    }
}

/// The `fix` is for a lack of rights, and would mislead after any other error.
fn unreadable(what: impl std::fmt::Display, error: k8s::Error, fix: &str) -> anyhow::Error {
    let fix = if error.code() == Some(403) { format!(". {fix}") } else { String::new() };
    anyhow::Error::new(error).context(format!("can't read {what}{fix}"))
}

async fn kubeconfig(target: &Target) -> anyhow::Result<Access> {
    let access = match &target.context {
        Some(context) => Access::of_context(context).await.context("--context")?,
        None => Access::infer().await.context("there is no usable kubeconfig. Set KUBECONFIG")?,
    };
    let config = &access.config;
    let is_verified = !config.accept_invalid_certs && config.cluster_url.scheme_str() == Some("https");
    ensure!(
        is_verified || target.credentials.ca.is_some(),
        "the kubeconfig doesn't verify the API server, so it can't vouch for Narthex's certificate. Give --ca"
    );
    Ok(access)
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
    let role =
        role.map_err(|error| unreadable(&key, error, &format!("{RIGHTS}; or give --release NAMESPACE/{release}")))?;
    match role.as_ref().map_or("", |role| role.annotation(NAMESPACE_ANNOTATION)) {
        "" => bail!("the cluster has no Helm release {release}. Install the chart, or give --release"),
        namespace => Ok((namespace.into(), release.into())),
    }
}

/// None for a caller who may not list them.
async fn best_pod(kube: &Kube, namespace: &str, release: &str) -> anyhow::Result<Option<String>> {
    let selector = format!("{}={},{}={release}", labels::COMPONENT, labels::NARTHEX, labels::INSTANCE);
    let pods = match kube.list(&Query::within(kinds::POD, namespace).labels(selector)).await {
        Err(error) if error.code() == Some(403) => return Ok(None),
        pods => pods.with_context(|| format!("can't read the pods in namespace {namespace}"))?,
    };
    // A pod that is not ready may still tell why.
    let running = pods.iter().filter(|pod| pod.status()["phase"] == "Running" && !pod.is_terminating());
    let best = running.min_by_key(|pod| !pod.is_true("Ready"));
    Ok(Some(best.with_context(|| format!("no pod of {namespace}/{release} is ready"))?.name().to_owned()))
}

/// The kubeconfig's token. Without one, its client certificate goes into `tls`.
async fn identify(access: &Access, tls: &mut ClientConfig) -> anyhow::Result<Bearer> {
    const FIX: &str = "Give a token: --token \"$(kubectl create token SERVICE_ACCOUNT)\"";
    let config = &access.config;
    // Going on would act with the rights of the real user.
    ensure!(config.auth_info.impersonate.is_none(), "the kubeconfig impersonates a user, and Narthex can't. {FIX}");
    if let Some(token) = access.token().await? {
        return Bearer::new(&token);
    }
    tls.client_auth_cert_resolver = config.rustls_client_config()?.client_auth_cert_resolver;
    ensure!(tls.client_auth_cert_resolver.has_certs(), "the kubeconfig has no token and no certificate. {FIX}");
    Ok(Bearer::default())
}
