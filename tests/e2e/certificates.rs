//! Throwaway certificates, and HTTPS through curl.

use std::process::Command;

use crate::support::*;

/// The paths of two PEM files.
pub struct Pair {
    pub certificate: String,
    pub key: String,
}

impl Pair {
    /// Without an issuer it is a CA. `names` are as in subjectAltName.
    pub fn new(w: &World, file: &str, subject: &str, names: &str, issuer: Option<&Pair>) -> Self {
        let pair = Self { certificate: w.file(&format!("{file}.crt"), ""), key: w.file(&format!("{file}.key"), "") };
        let mut command = Command::new("openssl");
        command.args("req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 1".split(' '));
        command.args(["-subj", subject, "-out", &pair.certificate, "-keyout", &pair.key]);
        command.args(["-addext", &format!("subjectAltName={names}")]);
        if let Some(issuer) = issuer {
            command.args(["-CA", &issuer.certificate, "-CAkey", &issuer.key, "-addext", "basicConstraints=CA:FALSE"]);
        }
        run_command(&mut command, "").success();
        pair
    }

    pub fn authority(w: &World, name: &str) -> Self {
        Self::new(w, name, &format!("/CN={name}"), "DNS:ca.test", None)
    }

    pub fn pem(&self) -> [String; 2] {
        [&self.certificate, &self.key].map(|file| std::fs::read_to_string(file).unwrap())
    }
}

/// The HTTP status, or 0 without an answer, and the body as JSON or else as a string.
pub fn curl(args: &[&str]) -> (u16, Value) {
    let mut command = Command::new("curl");
    command.args(["--silent", "--noproxy", "*", "--max-time", "60", "--write-out", "\n%{http_code}"]).args(args);
    let output = run_command(&mut command, "").stdout;
    let (body, status) = output.rsplit_once('\n').unwrap();
    (status.parse().unwrap(), serde_json::from_str(body).unwrap_or_else(|_| json!(body)))
}
