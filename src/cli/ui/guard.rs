//! Keeps other pages and other users of this machine from calling with the CLI's identity.
//!
//! The key is no cookie, because a browser sends those to every port of the host.

use std::sync::Arc;

use axum::extract::{Request, State};
use axum::middleware::Next;
use axum::response::Response;
use http::{HeaderMap, header};
use ring::digest::{Digest, SHA256, digest};
use tonic::Status;

use crate::api::rest::failure;

pub struct Guard {
    hosts: [String; 2],
    /// Comparing hashes tells a caller nothing by its time.
    authorization: Digest,
}

pub async fn check(State(guard): State<Arc<Guard>>, request: Request, next: Next) -> Response {
    match guard.judge(request.uri().path(), request.headers()) {
        Ok(()) => next.run(request).await,
        Err(status) => failure(&status),
    }
}

impl Guard {
    pub fn new(port: u16, key: &str) -> Self {
        let hosts = ["127.0.0.1", "localhost"].map(|host| format!("{host}:{port}"));
        Self { hosts, authorization: digest(&SHA256, format!("Bearer {key}").as_bytes()) }
    }

    fn judge(&self, path: &str, headers: &HeaderMap) -> Result<(), Status> {
        let host = self.hosts.iter().find(|host| headers.get(header::HOST).is_some_and(|given| given == *host));
        let is_own = |host: &String| headers.get_all(header::ORIGIN).iter().all(|it| *it == format!("http://{host}"));
        if !host.is_some_and(is_own) {
            return Err(Status::permission_denied(format!("only the console at {} may call", self.hosts[0])));
        }
        let given = headers.get(header::AUTHORIZATION).map(|given| digest(&SHA256, given.as_bytes()));
        let is_public = ["/", "/ui", "/openapi.json"].contains(&path) || path.starts_with("/ui/");
        if is_public || given.is_some_and(|given| given.as_ref() == self.authorization.as_ref()) {
            return Ok(());
        }
        Err(Status::unauthenticated("open the whole address that `narthex ui` has printed"))
    }
}

#[cfg(test)]
mod tests {
    use tonic::Code;

    use super::*;

    #[test]
    fn a_call_needs_the_key_and_comes_from_no_other_page() {
        let verdict = |path: &str, headers: &[(&'static str, &str)]| {
            let headers = headers.iter().map(|(name, value)| (name.parse().unwrap(), value.parse().unwrap())).collect();
            Guard::new(80, "key").judge(path, &headers).map_err(|status| status.code())
        };
        let (host, key) = (("host", "127.0.0.1:80"), ("authorization", "Bearer key"));
        assert_eq!(verdict("/v1/caller", &[host, key, ("origin", "http://127.0.0.1:80")]), Ok(()));
        assert_eq!(verdict("/ui/main.js", &[host]), Ok(()));
        assert_eq!(verdict("/v1/caller", &[host]), Err(Code::Unauthenticated));
        assert_eq!(verdict("/v1/caller", &[host, ("authorization", "Bearer kez")]), Err(Code::Unauthenticated));
        for other in [&[host, key, ("origin", "http://127.0.0.1:81")][..], &[("host", "page.test:80"), key], &[key]] {
            assert_eq!(verdict("/v1/caller", other), Err(Code::PermissionDenied));
        }
    }
}
