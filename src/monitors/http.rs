//! An HTTP client's settings: authentication, TLS and proxies. Credentials are inlined, so a rotation changes the file.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::fields::{Config, Fields, Section};
use super::references::{Content, ReferenceKind, Scope};
use super::{pem, settings};
use crate::syntax::version::Version;
use crate::syntax::{shown, text};

pub const PROXY_SCHEMES: [&str; 4] = ["http", "https", "socks5", "socks5h"];
const TLS_VERSIONS: [&str; 4] = ["TLS10", "TLS11", "TLS12", "TLS13"];
const RESERVED_HEADERS: &str = "accept-encoding authorization connection content-encoding content-length content-type \
    host keep-alive proxy-authenticate proxy-authorization user-agent www-authenticate x-amz-content-sha256 x-amz-date \
    x-amz-security-token x-prometheus-remote-read-version x-prometheus-remote-write-version \
    x-prometheus-scrape-timeout-seconds";

pub fn client(fields: &mut Fields, scope: &Scope) -> Config {
    let mut out = client_without_proxy(fields, scope);
    out.extend(proxy(fields, scope));
    out
}

/// What a remote write and a remote read have in common.
pub fn endpoint(entry: &mut Fields, scope: &Scope) -> Config {
    let mut out = client(entry, scope);
    out.put("url", required_url(entry, "url"));
    if entry.text("bearerToken").is_some() {
        entry.fault("bearerToken", "would put a secret in the resource; name a Secret in authorization.credentials");
    }
    entry.copy_texts(&["name"], &mut out);
    entry.copy_durations(&["remoteTimeout"], &mut out);
    let mut headers = entry.pairs("headers");
    for (name, value) in &mut headers {
        *value = text::value(value.as_bytes());
        entry.check("headers", check_header(name));
    }
    out.put("headers", json!(headers));
    out
}

pub fn client_without_proxy(fields: &mut Fields, scope: &Scope) -> Config {
    let mut out = authentication(fields, scope);
    out.put("tlsConfig", fields.object("tlsConfig", |tls| read_tls(tls, scope)));
    // The kinds disagree on how to spell HTTP/2.
    fields.copy_flags(&["followRedirects", "enableHttp2", "enableHTTP2"], true, &mut out);
    if fields.is_native() {
        out.put("http_headers", native_headers(fields, scope));
    }
    out
}

fn authentication(fields: &mut Fields, scope: &Scope) -> Config {
    let bearer_token = fields.either("bearerTokenSecret", "bearerToken");
    // Charts write a key without a name where there is no token, and prometheus-operator takes that for none.
    let is_nameless = fields.raw(bearer_token).is_some_and(|token| token.is_object() && !has_name(token));
    let token = if is_nameless { None } else { scope.secret(fields, bearer_token) };
    let token = token.map(|token| json!({"credentials": token.trim()}));
    let token_file = scope.file(fields, "bearerTokenFile").map(|file| json!({"credentials_file": file}));
    let mut section = |name, read: fn(&mut Fields, &Scope) -> Config| {
        let section = fields.object(name, |section| read(section, scope));
        (name, name, section.filter(|section| !section.is_empty()).map(Into::into))
    };
    let methods = [
        section("basicAuth", basic_auth),
        section("authorization", authorization),
        section("oauth2", oauth2),
        (bearer_token, "authorization", token),
        ("bearerTokenFile", "authorization", token_file),
    ];
    let (mut out, mut first) = (Config::new(), None);
    for (name, key, value) in methods.into_iter().filter(|(_, _, value)| value.is_some()) {
        if let Some(first) = first {
            fields.fault(name, format!("can't be combined with {}; keep one", fields.spelled(first)));
        }
        first = first.or(Some(name));
        out.put(key, value);
    }
    out
}

fn has_name(selector: &Value) -> bool {
    selector.as_object().into_iter().flatten().any(|(key, value)| match key.as_str() {
        "name" => !value.is_null() && value != "",
        // A misspelt name must be reported.
        other => !["key", "optional"].contains(&other),
    })
}

/// Sets `key` to `value`, or else its `File` twin to the path that the object gives. Returns whether either is set.
fn value_or_file(fields: &mut Fields, scope: &Scope, key: &str, value: Option<&str>, out: &mut Config) -> bool {
    let file_key = format!("{key}File");
    let file = scope.file(fields, &file_key);
    if value.is_some() && file.is_some() {
        fields.fault(&file_key, "the same item is also given as a value; keep one");
    }
    out.put(key, value);
    out.put(&file_key, file);
    value.or(file).is_some()
}

fn basic_auth(fields: &mut Fields, scope: &Scope) -> Config {
    let mut out = Config::new();
    for key in ["username", "password"] {
        let value = scope.credential(fields, key);
        value_or_file(fields, scope, key, value.as_deref(), &mut out);
    }
    out
}

pub fn authorization(fields: &mut Fields, scope: &Scope) -> Config {
    let mut out = Config::new();
    let scheme = fields.text("type").map(str::trim);
    if scheme.is_some_and(|scheme| scheme.eq_ignore_ascii_case("basic")) {
        fields.fault("type", format!("can't be Basic; use {}", fields.spelled("basicAuth")));
    }
    out.put("type", scheme.filter(|scheme| *scheme != "Bearer"));
    // A header can't hold the newline that ends most token files.
    let credentials = scope.secret(fields, "credentials");
    if !value_or_file(fields, scope, "credentials", credentials.as_deref().map(str::trim), &mut out) && scheme.is_some()
    {
        fields.fault("credentials", "is required");
    }
    out
}

fn oauth2(fields: &mut Fields, scope: &Scope) -> Config {
    let mut out = proxy(fields, scope);
    match scope.secret_or_config_map(fields, "clientId").map(|id| text::value(id.as_bytes())) {
        Some(id) if !id.is_empty() => out.put("clientId", id),
        _ => fields.fault("clientId", "is required, and can't be empty"),
    }
    let secret = scope.credential(fields, "clientSecret");
    value_or_file(fields, scope, "clientSecret", secret.as_deref(), &mut out);
    out.put("tokenUrl", required_url(fields, "tokenUrl"));
    out.put("scopes", fields.texts("scopes"));
    out.put("endpointParams", json!(fields.pairs("endpointParams")));
    out.put("tlsConfig", fields.object("tlsConfig", |tls| read_tls(tls, scope)));
    if fields.is_native() {
        out.extend(grant(fields, scope));
    }
    out
}

/// The grant that signs a JWT in place of a client secret. Only hand-written jobs can name it.
fn grant(fields: &mut Fields, scope: &Scope) -> Config {
    let mut out = Config::new();
    let grants = ["client_credentials", "urn:ietf:params:oauth:grant-type:jwt-bearer"];
    out.put("grantType", fields.choice("grantType", &grants));
    out.put("signatureAlgorithm", fields.choice("signatureAlgorithm", &["RS256", "RS384", "RS512"]));
    fields.copy_texts(&["clientCertificateKeyId", "iss", "audience"], &mut out);
    let key = scope.secret(fields, "clientCertificateKey");
    value_or_file(fields, scope, "clientCertificateKey", key.as_deref(), &mut out);
    out.put("claims", json!(fields.get::<Config>("claims")));
    out.keys().for_each(|name| settings::require_version(fields, name, Version::new(3, 8, 0), scope.context));
    out
}

pub fn read_tls(fields: &mut Fields, scope: &Scope) -> Config {
    let mut out = Config::new();
    let key_field = fields.either("keySecret", "key");
    let authorities = scope.secret_or_config_map(fields, "ca");
    let certificate = scope.secret_or_config_map(fields, "cert");
    let key = scope.secret(fields, key_field);
    value_or_file(fields, scope, "ca", authorities.as_deref(), &mut out);
    let has_certificate = value_or_file(fields, scope, "cert", certificate.as_deref(), &mut out);
    match (has_certificate, value_or_file(fields, scope, "key", key.as_deref(), &mut out)) {
        (true, false) => fields.fault(key_field, "is required with a client certificate"),
        (false, true) => fields.fault("cert", "is required with a client key"),
        _ => {}
    }
    let known = |pem: Option<Content>| pem.and_then(Content::known);
    if let Some(authorities) = known(authorities) {
        fields.check("ca", pem::check_authorities(&authorities));
    }
    match (known(certificate), known(key)) {
        (Some(certificate), Some(key)) => fields.check("", pem::check_identity(&certificate, &key)),
        (Some(certificate), None) => fields.check("cert", pem::check_authorities(&certificate)),
        (None, Some(key)) => fields.check(key_field, pem::check_key(&key)),
        (None, None) => None,
    };
    let (min, max) = (fields.choice("minVersion", &TLS_VERSIONS), fields.choice("maxVersion", &TLS_VERSIONS));
    if max.is_some() && max < min {
        fields.fault("maxVersion", format!("is below {}; raise it", fields.spelled("minVersion")));
    }
    out.put("minVersion", min);
    out.put("maxVersion", max);
    fields.copy_texts(&["serverName"], &mut out);
    fields.copy_flags(&["insecureSkipVerify"], false, &mut out);
    out
}

pub fn proxy(fields: &mut Fields, scope: &Scope) -> Config {
    let mut out = Config::new();
    out.put("proxyUrl", url(fields, "proxyUrl", &PROXY_SCHEMES));
    fields.copy_texts(&["noProxy"], &mut out);
    fields.copy_flags(&["proxyFromEnvironment"], false, &mut out);
    out.put("proxyConnectHeader", connect_headers(fields, scope));
    let (has_url, url_field) = (fields.has("proxyUrl"), fields.spelled("proxyUrl"));
    let from_environment = out.contains_key("proxy_from_environment");
    if from_environment {
        let reader = scope.context.surroundings.reader;
        scope.warn(fields, "proxyFromEnvironment", format!("Narthex gives {reader} no HTTP_PROXY; set {url_field}"));
    }
    if from_environment && has_url {
        fields.fault("proxyFromEnvironment", format!("can't be combined with {url_field}; keep one"));
    }
    if out.contains_key("no_proxy") && !has_url {
        fields.fault("noProxy", format!("needs {url_field}"));
    }
    if out.contains_key("proxy_connect_header") && !has_url && !from_environment {
        fields.fault("proxyConnectHeader", format!("needs {url_field}"));
    }
    out
}

fn connect_headers(fields: &mut Fields, scope: &Scope) -> Option<Value> {
    if fields.is_native() {
        return fields.get::<BTreeMap<String, Vec<String>>>("proxyConnectHeader").map(|headers| json!(headers));
    }
    fields.object("proxyConnectHeader", |headers| {
        let names = headers.unread().into_iter();
        let read = |name: &str| {
            let values = headers.objects(name, |selector| scope.follow(selector, ReferenceKind::Secret));
            (name.to_owned(), json!(values.iter().flatten().map(|value| value.trim()).collect::<Vec<_>>()))
        };
        names.map(read).collect()
    })
}

fn native_headers(fields: &mut Fields, scope: &Scope) -> Config {
    let mut headers: BTreeMap<String, BTreeMap<String, Vec<String>>> = fields.get("http_headers").unwrap_or_default();
    for (name, sources) in &mut headers {
        sources.values_mut().flatten().for_each(|value| *value = text::value(value.as_bytes()));
        fields.check("http_headers", check_header(name));
        if sources.keys().any(|source| !["values", "secrets", "files"].contains(&source.as_str())) {
            fields.fault("http_headers", format!("{} takes only values, secrets and files", shown(name)));
        }
        for path in sources.get("files").into_iter().flatten() {
            scope.check_file(fields, "http_headers", path);
        }
    }
    headers.into_iter().map(|(name, sources)| (name, json!(sources))).collect()
}

pub fn check_header(name: &str) -> Result<(), String> {
    if RESERVED_HEADERS.split(' ').any(|reserved| reserved.eq_ignore_ascii_case(name)) {
        return Err(format!("Prometheus sets the header {name} itself; remove it"));
    }
    http::HeaderName::try_from(name).map(drop).map_err(|_| format!("{} is not a header's name", shown(name)))
}

pub fn required_url<'a>(fields: &mut Fields<'a>, name: &str) -> Option<&'a str> {
    fields.require(name);
    url(fields, name, &["http", "https"])
}

pub fn url<'a>(fields: &mut Fields<'a>, name: &str, schemes: &[&str]) -> Option<&'a str> {
    let text = fields.text(name)?;
    fields.check(name, check_url(text, schemes));
    Some(text)
}

/// The fault does not quote the URL, which may hold a password.
pub fn check_url(text: &str, schemes: &[&str]) -> Result<(), String> {
    if text.split_once("://").is_some_and(|(scheme, rest)| schemes.contains(&scheme) && is_url(text, rest)) {
        return Ok(());
    }
    Err(format!("must be a URL that starts with {}://, with special characters %-encoded", schemes.join(":// or ")))
}

pub fn check_web_url(text: &str) -> Result<(), String> {
    check_url(text, &["http", "https"])
}

/// The `url` crate repairs much that Go refuses, so the characters are checked first.
fn is_url(text: &str, after_scheme: &str) -> bool {
    let authority = after_scheme.split(['/', '?', '#']).next().unwrap_or_default();
    let (user, host) = authority.rsplit_once('@').unwrap_or(("", authority));
    let is_escape = |rest: &str| rest.as_bytes().get(..2).is_some_and(|hex| hex.iter().all(u8::is_ascii_hexdigit));
    !text.contains(|c: char| c.is_control() || c == ' ')
        && text.split('%').skip(1).all(is_escape)
        && user.bytes().all(|b| b.is_ascii_alphanumeric() || b"-._:~!$&'()*+,;=%@".contains(&b))
        && is_host(host)
        && url::Url::parse(text).is_ok()
}

/// A host with an optional port, such as `prober:9115` or `[2001:db8::20]:9115`.
pub fn is_host(text: &str) -> bool {
    !text.is_empty()
        && text.bytes().all(|b| b.is_ascii_alphanumeric() || b"-._:[]".contains(&b))
        && url::Url::parse(&format!("http://{text}")).is_ok()
}
