//! A kubeconfig's `oidc` auth-provider.
//!
//! kube's own keeps the new refresh token only in memory, so with an issuer that accepts each only once it would log
//! kubectl out. It also knows no proxy, no private CA and no client without a secret.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};
use std::{env, fs};

use anyhow::{Context, bail, ensure};
use base64::Engine;
use base64::engine::general_purpose::{STANDARD, URL_SAFE_NO_PAD};
use http::{Request, Uri, header};
use k8s_openapi::jiff::Timestamp;
use kube::config::Kubeconfig;
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;
use serde_json::Value;
use tokio::sync::Mutex;
use tracing::warn;
use url::form_urlencoded::{Serializer, byte_serialize};

use super::proxy::{self, Proxy};
use crate::k8s::{Error, Reader};

const ID_TOKEN: &str = "id-token";
const REFRESH_TOKEN: &str = "refresh-token";
const MARGIN_SECONDS: i64 = 10;
/// Every request needs the token, and they must not all ask an issuer that has just refused.
const AFTER_FAILURE: Duration = Duration::from_secs(5);

/// The auth-provider's `config`.
#[derive(Clone, PartialEq)]
struct Settings(HashMap<String, String>);

pub struct Oidc {
    user: String,
    state: Mutex<State>,
}

struct State {
    current: Settings,
    /// As last read from the kubeconfig, which may be read-only.
    stored: Settings,
    failure: Option<(String, Instant)>,
}

impl Oidc {
    pub fn new(user: String, config: HashMap<String, String>) -> Arc<Self> {
        let state = State { current: Settings(config.clone()), stored: Settings(config), failure: None };
        Arc::new(Self { user, state: Mutex::new(state) })
    }

    pub async fn token(self: Arc<Self>) -> Result<String, String> {
        // A refresh that was dropped half-way would lose the new refresh token.
        let task = tokio::spawn(async move { self.state.lock().await.token(&self.user).await });
        task.await.map_err(|error| error.to_string())?
    }
}

impl State {
    async fn token(&mut self, user: &str) -> Result<String, String> {
        if !self.current.is_fresh(Timestamp::now()) {
            if let Some((failure, _)) = self.failure.as_ref().filter(|(_, at)| at.elapsed() < AFTER_FAILURE) {
                return Err(failure.clone());
            }
            if let Err(error) = self.renew(user).await {
                let failure = format!("the OIDC token of user {user} has expired, and {error:#}. Log in again");
                self.failure = Some((failure.clone(), Instant::now()));
                return Err(failure);
            }
        }
        Ok(self.current.get(ID_TOKEN).to_owned())
    }

    async fn renew(&mut self, user: &str) -> anyhow::Result<()> {
        // kubectl, or a new login, may have come first.
        if let Some(stored) = Settings::read(user).filter(|stored| *stored != self.stored) {
            (self.current, self.stored) = (stored.clone(), stored);
            if self.current.is_fresh(Timestamp::now()) {
                return Ok(());
            }
        }
        ensure!(!self.current.get(REFRESH_TOKEN).is_empty(), "the kubeconfig has no {REFRESH_TOKEN}");
        let reply = refresh(&self.current).await.context("refreshing it failed")?;
        ensure!(reply["id_token"].is_string(), "the issuer sent no new one");
        for (key, field) in [(ID_TOKEN, "id_token"), (REFRESH_TOKEN, "refresh_token")] {
            self.current.0.extend(reply[field].as_str().map(|token| (key.to_owned(), token.to_owned())));
        }
        if let Err(error) = store(&self.stored, &self.current) {
            warn!(%error, "the new OIDC tokens can't be written to the kubeconfig, so you may have to log in again");
        }
        Ok(())
    }
}

impl Settings {
    fn read(user: &str) -> Option<Self> {
        let user = Kubeconfig::read().ok()?.auth_infos.into_iter().find(|named| named.name == user)?;
        Some(Self(user.auth_info?.auth_provider?.config))
    }

    fn get(&self, key: &str) -> &str {
        self.0.get(key).map_or("", String::as_str)
    }

    /// A token that tells no expiry is left to the API server to judge.
    fn is_fresh(&self, now: Timestamp) -> bool {
        let expiry = || {
            let claims = URL_SAFE_NO_PAD.decode(self.get(ID_TOKEN).split('.').nth(1)?.trim_end_matches('=')).ok()?;
            serde_json::from_slice::<Value>(&claims).ok()?["exp"].as_f64()
        };
        !self.get(ID_TOKEN).is_empty() && expiry().is_none_or(|expiry| now.as_second() + MARGIN_SECONDS < expiry as i64)
    }

    /// None for the system's.
    fn authorities(&self) -> anyhow::Result<Option<Vec<Vec<u8>>>> {
        let pem = match (self.get("idp-certificate-authority-data"), self.get("idp-certificate-authority")) {
            ("", "") => return Ok(None),
            ("", file) => fs::read(file).context("idp-certificate-authority")?,
            (data, _) => STANDARD.decode(data).context("idp-certificate-authority-data")?,
        };
        Ok(Some(CertificateDer::pem_slice_iter(&pem).flatten().map(|root| root.to_vec()).collect()))
    }
}

async fn refresh(settings: &Settings) -> anyhow::Result<Value> {
    let issuer = settings.get("idp-issuer-url").trim_end_matches('/');
    let discovery = format!("{issuer}/.well-known/openid-configuration");
    let discovered = ask(settings, &discovery, Request::builder(), String::new()).await?;
    let endpoint = discovered["token_endpoint"].as_str().context("the issuer names no token endpoint")?;

    let (id, secret) = (settings.get("client-id"), settings.get("client-secret"));
    let grant = [("grant_type", "refresh_token"), ("refresh_token", settings.get(REFRESH_TOKEN))];
    let post = || Request::builder().method("POST").header(header::CONTENT_TYPE, "application/x-www-form-urlencoded");
    // Some issuers take the client's secret only in a header, and some only in the form.
    if !secret.is_empty() {
        let login = [id, secret].map(|part| String::from_iter(byte_serialize(part.as_bytes()))).join(":");
        let request = post().header(header::AUTHORIZATION, format!("Basic {}", STANDARD.encode(login)));
        if let Ok(reply) = ask(settings, endpoint, request, form(&grant)).await {
            return Ok(reply);
        }
    }
    ask(settings, endpoint, post(), form(&[grant, [("client_id", id), ("client_secret", secret)]].concat())).await
}

fn form(fields: &[(&str, &str)]) -> String {
    Serializer::new(String::new()).extend_pairs(fields.iter().filter(|(_, value)| !value.is_empty())).finish()
}

async fn ask(settings: &Settings, url: &str, request: http::request::Builder, body: String) -> anyhow::Result<Value> {
    let url = url.parse::<Uri>().ok().filter(|url| url.scheme().is_some()).context("check idp-issuer-url")?;
    let mut origin = url.clone().into_parts();
    origin.path_and_query = Some("/".parse()?);
    let mut config = kube::Config::new(Uri::from_parts(origin)?);
    config.root_cert = settings.authorities()?;
    let issuer = Reader::new(proxy::client(config, Proxy::from_environment(&url)?.as_ref())?);
    let host = url.host().unwrap_or_default().to_owned();
    match issuer.exchange(request.uri(url), body.into_bytes()).await {
        Ok(reply) => serde_json::from_slice(&reply).ok().with_context(|| format!("{host} did not answer in JSON")),
        Err(Error::NoAnswer(cause)) => bail!("{host} did not answer: {cause}"),
        // A refusal can quote the token.
        Err(Error::Refused { code, .. }) => bail!("{host} answered with HTTP status {code}"),
        Err(Error::Unrouted(_)) => bail!("{host} answered with HTTP status 404"),
    }
}

/// Writes the new tokens over the old, as kubectl does.
fn store(old: &Settings, new: &Settings) -> anyhow::Result<()> {
    let files: Vec<PathBuf> = match env::var_os("KUBECONFIG").filter(|files| !files.is_empty()) {
        Some(files) => env::split_paths(&files).filter(|file| file.is_file()).collect(),
        None => env::home_dir().map(|home| home.join(".kube/config")).into_iter().collect(),
    };
    let mut has_refresh_token = false;
    for file in files {
        let before = fs::read_to_string(&file)?;
        let replace = |text: String, key| with_token(&text, key, old.get(key), new.get(key));
        let after = [ID_TOKEN, REFRESH_TOKEN].into_iter().fold(before.clone(), replace);
        has_refresh_token |= after.contains(new.get(REFRESH_TOKEN));
        if after != before {
            fs::write(file, after)?;
        }
    }
    ensure!(has_refresh_token, "the {REFRESH_TOKEN} can't be replaced in its text");
    Ok(())
}

/// Edits the text, so that all else in the user's file stays as it is.
fn with_token(kubeconfig: &str, key: &str, old: &str, new: &str) -> String {
    let is_in_token = |c: char| c.is_ascii_alphanumeric() || "-._~+/=!*$:".contains(c);
    let mut edited = kubeconfig.to_owned();
    if old.is_empty() || !new.chars().all(is_in_token) {
        return edited;
    }
    for (start, _) in kubeconfig.rmatch_indices(old) {
        let end = start + old.len();
        let follows_key = kubeconfig[..start].trim_end_matches([' ', '\n', '\r', ':', '"', '\'']).ends_with(key);
        if follows_key && !kubeconfig[end..].starts_with(is_in_token) {
            edited.replace_range(start..end, new);
        }
    }
    edited
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_token_is_renewed_shortly_before_it_expires() {
        let is_fresh = |token: String| {
            Settings(HashMap::from([(ID_TOKEN.into(), token)])).is_fresh(Timestamp::from_second(100).unwrap())
        };
        let expiring = |at: u32| format!("head.{}.signature", URL_SAFE_NO_PAD.encode(format!(r#"{{"exp": {at}}}"#)));
        let tokens = [expiring(200), expiring(105), "opaque".into(), String::new()];
        assert_eq!(tokens.map(is_fresh), [true, false, true, false]);
    }

    #[test]
    fn only_the_token_changes_in_the_kubeconfig() {
        let edited = |text: &str, new| with_token(text, REFRESH_TOKEN, "old", new);
        let yaml = "name: old # mine\nrefresh-token: old\nrefresh-token: older\n";
        assert_eq!(edited(yaml, "new"), "name: old # mine\nrefresh-token: new\nrefresh-token: older\n");
        assert_eq!(edited(r#"{"refresh-token":"old"}"#, "new"), r#"{"refresh-token":"new"}"#);
        assert_eq!(edited(yaml, "new\nexec: {}"), yaml);
    }
}
