//! Why a remote write fails, in our own words. Prometheus's error quotes the URL and the receiver's reply, and either may
//! hold a secret.

/// In lower case, each with what to say of it. The first that is found counts.
const WITHOUT_REPLY: [(&str, &str); 10] = [
    ("no such host", "its host's name doesn't resolve"),
    ("dial tcp: lookup", "its host's name can't be looked up"),
    ("connection refused", "connection refused"),
    ("x509", "its certificate is not trusted; give its CA and name in tlsConfig"),
    ("http response to https", "it speaks plain HTTP; use http://"),
    ("tls:", "the TLS handshake fails"),
    ("oauth2", "no OAuth2 token can be had"),
    ("unable to read", "a file with its credentials can't be read"),
    ("deadline exceeded", "no answer within remoteTimeout"),
    ("unreachable", "the network is unreachable"),
];
const IN_REPLY: [(&str, &str); 6] = [
    ("out of order", "samples are out of order"),
    ("out-of-order", "samples are out of order"),
    ("duplicate sample", "samples are duplicates"),
    ("too old", "samples are too old"),
    ("out of bounds", "samples are too old"),
    ("limit", "a limit is exceeded"),
];
const FAILURES: [&str; 3] = ["non-recoverable error\"", "Failed to send batch", "some data was not written"];
const UNKNOWN: &str = "Prometheus's log says why";

/// The cause of the last failure of the queue with this name, if the log has one.
pub fn in_log(log: &str, name: &str) -> Option<String> {
    let fields = [format!(" remote_name={name} "), format!(" remote_name={name:?} ")];
    let is_its_failure =
        |line: &&str| fields.iter().any(|field| line.contains(field)) && FAILURES.iter().any(|it| line.contains(it));
    let line = log.lines().rev().find(is_its_failure)?;
    Some(describe(&line.split_once(" err=").map_or("", |(_, error)| error).to_lowercase()))
}

fn describe(error: &str) -> String {
    let find = |signs: &[(&str, &'static str)]| signs.iter().find(|(sign, _)| error.contains(sign)).map(|it| it.1);
    let code = error.split_once("http status ").and_then(|(_, rest)| http::StatusCode::try_from(rest.get(..3)?).ok());
    let Some(code) = code else { return find(&WITHOUT_REPLY).unwrap_or(UNKNOWN).to_owned() };
    let advice = match code.as_u16() {
        401 | 403 => Some("check the credentials"),
        404 | 405 => Some("check the URL's path, and that the receiver takes remote writes"),
        _ => find(&IN_REPLY),
    };
    format!("it answers HTTP {code}{}", advice.map(|advice| format!("; {advice}")).unwrap_or_default())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_last_failure_of_that_queue_is_told_without_quoting_it() {
        let line = |name, error| format!("msg=\"non-recoverable error\" remote_name={name} url=u err={error:?}\n");
        let log = line("a", "Post \"http://a?key=hunter2\": connect: connection refused")
            + &line("\"b c\"", "server returned HTTP status 500 Oops: hunter2")
            + &line("\"b c\"", "server returned HTTP status 400 Bad Request: out of order sample hunter2");
        assert_eq!(in_log(&log, "a").unwrap(), "connection refused");
        assert_eq!(in_log(&log, "b c").unwrap(), "it answers HTTP 400 Bad Request; samples are out of order");
        assert_eq!(in_log(&log, "b"), None);
        assert_eq!(in_log(&line("a", "hunter2"), "a").unwrap(), UNKNOWN);
    }
}
