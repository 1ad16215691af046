//! Keeps web pages out, except those on the allow-list.

use std::net::IpAddr;

use http::request::Parts;
use http::uri::Authority;
use http::{HeaderMap, HeaderValue, Method, header};
use tonic::Status;

/// How the page that makes a request is related to the server. Only a browser sends it, and no page can set it.
const FETCH_SITE: &str = "sec-fetch-site";

pub struct Browsers {
    /// As `origin` gives them.
    pub origins: Vec<String>,
    /// Names of this server, besides localhost and IP addresses.
    pub hosts: Vec<String>,
}

/// An origin in the form in which browsers send it.
pub fn origin(text: &str) -> Result<String, String> {
    let is_bare = |url: &url::Url| url.as_str().strip_suffix('/') == Some(&url.origin().ascii_serialization());
    let url = url::Url::parse(text).ok().filter(|url| is_bare(url) && !text.contains('*'));
    url.map(|url| url.origin().ascii_serialization())
        .ok_or_else(|| "must be SCHEME://HOST[:PORT] with no path or wildcard, such as https://ui.example.com".into())
}

pub(super) fn is_preflight(request: &Parts) -> bool {
    request.method == Method::OPTIONS && request.headers.contains_key(header::ACCESS_CONTROL_REQUEST_METHOD)
}

/// For plain HTTP beyond loopback, where browsers don't say whether a request is same-origin.
fn names_host(origin: &HeaderValue, request: &Parts) -> bool {
    let host = request.headers.get(header::HOST).map(HeaderValue::as_bytes);
    host.is_some() && origin.as_bytes().strip_prefix(b"http://") == host
}

impl Browsers {
    /// A page can't come by a bearer token. But its browser lends it a network position, a client certificate, and the
    /// cookie for which a proxy adds a token.
    pub(super) fn check(&self, request: &Parts, authenticates: bool) -> Result<(), Status> {
        let is_v1 = request.uri.path().starts_with("/v1/");
        if authenticates && request.headers.contains_key(header::AUTHORIZATION) && !is_v1 {
            return Ok(());
        }
        let (site, origins) = (request.headers.get(FETCH_SITE), request.headers.get_all(header::ORIGIN));
        let is_console = |origin| site.map_or_else(|| names_host(origin, request), |site| site == "same-origin");
        // Another page's image or link has no Origin, and could still run a query.
        let is_foreign = site.is_some_and(|site| site != "same-origin" && site != "none");
        let is_unnamed = is_v1 && is_foreign && origins.iter().next().is_none();
        if is_unnamed || !origins.iter().all(|origin| self.lists(origin) || is_console(origin)) {
            return Err(Status::permission_denied("this Origin may not call. Name it in the server's --allow-origin"));
        }
        // A page whose own name has been pointed at this server is same-origin, and shows only in Host.
        let headers = request.headers.get_all(header::HOST).iter().map(HeaderValue::as_bytes);
        let mut hosts = headers.chain(request.uri.authority().map(|authority| authority.as_str().as_bytes()));
        if !authenticates && !hosts.all(|host| self.is_own(host)) {
            return Err(Status::permission_denied(
                "this Host is not the server's. Use its IP address, or name the host in the server's --allow-host",
            ));
        }
        Ok(())
    }

    /// The CORS headers of the reply to `request`.
    pub(super) fn cors(&self, request: &Parts) -> HeaderMap {
        let mut headers = HeaderMap::new();
        headers.insert(header::VARY, HeaderValue::from_static("Origin"));
        let Some(origin) = request.headers.get(header::ORIGIN).filter(|origin| self.lists(origin)) else {
            return headers;
        };
        headers.insert(header::ACCESS_CONTROL_ALLOW_ORIGIN, origin.clone());
        headers.insert(header::ACCESS_CONTROL_ALLOW_CREDENTIALS, HeaderValue::from_static("true"));
        if is_preflight(request) {
            headers.insert(header::ACCESS_CONTROL_ALLOW_METHODS, HeaderValue::from_static("GET, POST, PATCH, DELETE"));
            headers.insert(header::ACCESS_CONTROL_MAX_AGE, HeaderValue::from_static("600"));
            let asked = request.headers.get(header::ACCESS_CONTROL_REQUEST_HEADERS);
            headers.extend(asked.map(|asked| (header::ACCESS_CONTROL_ALLOW_HEADERS, asked.clone())));
        }
        headers
    }

    fn lists(&self, origin: &HeaderValue) -> bool {
        self.origins.iter().any(|listed| origin == listed)
    }

    fn is_own(&self, authority: &[u8]) -> bool {
        let Ok(authority) = Authority::try_from(authority) else { return false };
        let host = authority.host().trim_matches(['[', ']']).trim_end_matches('.');
        let mut names = self.hosts.iter().map(String::as_str).chain(["localhost"]);
        host.parse::<IpAddr>().is_ok() || names.any(|name| name.eq_ignore_ascii_case(host))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_origin_is_exact() {
        assert_eq!(origin("HTTPS://UI.example.test:443/").unwrap(), "https://ui.example.test");
        for text in ["*", "null", "ui.test", "https://*.test", "https://ui.test/app", "https://a@ui.test", "file:///"] {
            assert!(origin(text).is_err(), "{text}");
        }
    }

    #[test]
    fn only_addresses_and_listed_names_are_the_servers_own() {
        let browsers = Browsers { origins: Vec::new(), hosts: vec!["narthex.test".into()] };
        for host in ["127.0.0.1:11080", "[::1]:11080", "LOCALHOST", "narthex.test.:1"] {
            assert!(browsers.is_own(host.as_bytes()), "{host}");
        }
        for host in ["", "page.test", "localhost.page.test", "127.0.0.1.page.test:11080", "localhost@page.test"] {
            assert!(!browsers.is_own(host.as_bytes()), "{host}");
        }
    }

    #[test]
    fn a_token_that_a_proxy_adds_serves_the_console_and_no_other_page() {
        let passes = |authenticates, headers: &[(&str, &str)]| {
            let request =
                headers.iter().fold(http::Request::get("/v1/caller"), |all, (name, value)| all.header(*name, *value));
            let browsers = Browsers { origins: vec!["https://ui.test".into()], hosts: Vec::new() };
            browsers.check(&request.body(()).unwrap().into_parts().0, authenticates).is_ok()
        };
        let with_token =
            |origin, site| passes(true, &[("authorization", "Bearer a"), ("origin", origin), (FETCH_SITE, site)]);
        assert!(with_token("https://ops.test", "same-origin") && with_token("https://ui.test", "cross-site"));
        assert!(!with_token("https://page.test", "cross-site") && !with_token("https://a.ops.test", "same-site"));
        assert!(!passes(true, &[("authorization", "Bearer a"), (FETCH_SITE, "cross-site")]));
        assert!(!passes(true, &[("authorization", "Bearer a"), ("origin", "http://page.test")]));
        assert!(passes(false, &[("host", "10.0.0.1:80"), ("origin", "http://10.0.0.1:80")]));
        assert!(!passes(false, &[("host", "10.0.0.1:80"), ("origin", "http://10.0.0.1:81")]));
        assert!(!passes(false, &[("host", "page.test"), ("origin", "http://page.test"), (FETCH_SITE, "same-origin")]));
    }
}
