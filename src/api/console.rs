//! The web console's files, which the build embeds. They are public, and hold no data.

use axum::Router;
use axum::response::{IntoResponse, Redirect, Response};
use axum::routing::get;
use http::{HeaderMap, StatusCode, Uri, header};

use crate::model::short_hash;

/// Each file's path below `console/`, and its content.
const FILES: &[(&str, &[u8])] = include!(concat!(env!("OUT_DIR"), "/console.rs"));
const ROOT: &str = "/ui/";

/// Without a policy for trusted types, the browser refuses every way to turn text into markup or script.
const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; \
    base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; \
    trusted-types 'none'";

/// The redirects are relative, so that a proxy can put everything under a path.
pub fn router() -> Router {
    let enter = || get(async || Redirect::temporary("ui/"));
    Router::new().route("/", enter()).route("/ui", enter()).route(ROOT, get(file)).route("/ui/{*path}", get(file))
}

async fn file(uri: Uri, request: HeaderMap) -> Response {
    let wanted = Some(uri.path().trim_start_matches(ROOT)).filter(|path| !path.is_empty()).unwrap_or("index.html");
    let Some((name, content)) = FILES.iter().find(|(name, _)| *name == wanted) else {
        return (StatusCode::NOT_FOUND, "the console has no such file\n").into_response();
    };
    let content_type = match name.rsplit('.').next() {
        Some("html") => "text/html; charset=utf-8",
        Some("css") => "text/css; charset=utf-8",
        Some("svg") => "image/svg+xml",
        _ => "text/javascript; charset=utf-8",
    };
    let tag = format!("\"{}\"", short_hash(content, 16));
    let headers = [
        ("content-type", content_type),
        ("content-security-policy", POLICY),
        ("x-content-type-options", "nosniff"),
        ("referrer-policy", "same-origin"),
        ("cross-origin-opener-policy", "same-origin"),
        ("cross-origin-resource-policy", "same-origin"),
        ("cache-control", "no-cache"),
        ("etag", &tag),
    ];
    if request.get(header::IF_NONE_MATCH).is_some_and(|known| *known == tag) {
        return (StatusCode::NOT_MODIFIED, headers).into_response();
    }
    (headers, *content).into_response()
}

#[cfg(test)]
mod tests {
    use regex::Regex;
    use serde_json::{Value, json};

    use super::*;
    use crate::model::diff::set_path;
    use crate::model::spec::Spec;
    use crate::validate;

    #[test]
    fn a_default_that_the_form_shows_is_the_specs() {
        let (_, settings) = FILES.iter().find(|(name, _)| name.ends_with("configure/settings.js")).unwrap();
        let pattern = Regex::new(r#"path: "([^"]+)"[^}]*standard: "([^" ]+)""#).unwrap();
        let shown = Vec::from_iter(pattern.captures_iter(str::from_utf8(settings).unwrap()).map(|it| it.extract().1));
        assert!(!shown.is_empty());
        for [path, standard] in shown {
            let mut spec = json!({});
            set_path(&mut spec, path, Some(standard.parse::<Value>().unwrap_or(standard.into())));
            assert!(validate::read(&spec).unwrap() == Spec::default(), "{path}");
        }
    }
}
