//! The files that an object names in the container of Prometheus or Alertmanager, and whether a pod has them.

use std::path::Path;

use super::Surroundings;
use super::fields::Fields;
use super::references::{Lookup, Reference, ReferenceKind, Scope};
use crate::model::clip;
use crate::model::workload::secrets_directory;

pub const SERVICE_ACCOUNT_DIRECTORY: &str = "/var/run/secrets/kubernetes.io/serviceaccount";
/// Only OpenShift has the last.
const SERVICE_ACCOUNT_FILES: [&str; 4] = ["token", "ca.crt", "namespace", "service-ca.crt"];
/// What upstream's images and the container runtime bring.
const IN_IMAGES: [&str; 4] = ["/dev", "/etc/ssl", "/etc/hosts", "/usr/share"];
/// prometheus-operator mounts its `secrets` and `configMaps` under the first two. The third holds only our own files.
const KNOWN_TO_LACK: [&str; 4] = ["/etc/prometheus", "/etc/alertmanager", "/etc/narthex", SERVICE_ACCOUNT_DIRECTORY];
/// In every message about a file that a pod lacks, so that `explain` can tell them.
pub const LACKS_FILE: &str = "has the file";
const LONGEST_PATH: usize = 300;

#[derive(Debug, PartialEq)]
enum Presence {
    Present,
    Absent,
    /// Only an image of the user's own could have it.
    Unlikely,
}

pub fn is_within(path: &str, directory: &str) -> bool {
    !directory.is_empty() && Path::new(path).starts_with(directory)
}

pub fn is_in_images(path: &str) -> bool {
    IN_IMAGES.iter().any(|directory| is_within(path, directory))
}

/// A path for a message. Anything but a full one may be the secret itself, put in the wrong field.
pub fn path_from_secret(path: &str) -> String {
    if path.starts_with('/') {
        format!("{:?}", clip(path, LONGEST_PATH))
    } else {
        "that this relative path names".into()
    }
}

fn own_secrets(surroundings: &Surroundings) -> String {
    secrets_directory(surroundings.reader.component().name())
}

/// The name and the key, for a path into one of the Secrets that the spec mounts.
fn in_mounted_secret<'p>(path: &'p str, surroundings: &Surroundings) -> Option<(&'p str, &'p str)> {
    let inside = path.strip_prefix(&own_secrets(surroundings))?.strip_prefix('/')?.split_once('/');
    inside.filter(|(secret, _)| surroundings.secrets.iter().any(|mounted| mounted == secret))
}

fn presence(path: &str, surroundings: &Surroundings) -> Presence {
    // /var/run is a link to /run.
    let path = &if is_within(path, "/run") { format!("/var{path}") } else { path.to_owned() };
    let mut volumes = surroundings.foreign_mounts.iter().chain([&surroundings.data_directory]);
    let is_ours = |file: &&str| Path::new(path) == Path::new(SERVICE_ACCOUNT_DIRECTORY).join(file);
    if SERVICE_ACCOUNT_FILES.iter().any(is_ours) || is_in_images(path) || volumes.any(|it| is_within(path, it)) {
        Presence::Present
    } else if !path.starts_with('/') || KNOWN_TO_LACK.iter().any(|directory| is_within(path, directory)) {
        Presence::Absent
    } else {
        Presence::Unlikely
    }
}

/// What does the work of a field that names a file.
fn alternative(fields: &Fields, name: &str) -> &'static str {
    match name {
        "files" => "list the targets, or serve them over HTTP",
        "scrape_failure_log_file" => "use /dev/stdout, or a file on the data volume",
        _ if fields.is_native() => "write the value into the job instead",
        "caFile" => "use tlsConfig.ca.secret instead",
        "certFile" => "use tlsConfig.cert.secret instead",
        "keyFile" => "use tlsConfig.keySecret instead",
        "bearerTokenFile" | "credentialsFile" => "name a Secret in authorization.credentials instead",
        _ => "refer to a Secret instead",
    }
}

impl Scope<'_> {
    /// For a setting that would use `what` of the pod's own.
    pub fn require_trust(&self, fields: &mut Fields, name: &str, what: &str) {
        if !self.context.file_access {
            let (namespace, reader) = (self.namespace, self.context.surroundings.reader);
            let fix =
                "give credentials or an address of its own, or add the namespace to monitors.fileAccessNamespaces";
            fields.fault(name, format!("namespace {namespace} may not use {reader}'s {what}; {fix}"));
        }
    }

    /// A path in the reader's container.
    pub fn file<'v>(&self, fields: &mut Fields<'v>, name: &str) -> Option<&'v str> {
        fields.text(name).inspect(|path| self.check_file(fields, name, path))
    }

    pub fn check_file(&self, fields: &mut Fields, name: &str, path: &str) {
        let reader = self.context.surroundings.reader;
        // Files include Prometheus's own token, which a monitor could send to any target.
        if !self.context.file_access {
            let fix = "refer to a Secret instead, or add the namespace to monitors.fileAccessNamespaces";
            fields.fault(name, format!("namespace {} may not read {reader}'s files; {fix}", self.namespace));
        }
        let shown = if fields.is_native() { path_from_secret(path) } else { format!("{:?}", clip(path, LONGEST_PATH)) };
        let fix = alternative(fields, name);
        if let Some((secret, key)) = in_mounted_secret(path, self.context.surroundings) {
            if self.lacks_key(fields, secret, key) {
                let why = format!("Secret {}/{secret} is absent or lacks that key", self.context.surroundings.home);
                self.refuse(fields, name, format!("no {reader} pod {LACKS_FILE} {shown}, because {why}"));
            }
            return;
        }
        let fix = if is_within(path, &own_secrets(self.context.surroundings)) {
            format!("add its Secret to {}.secrets, or {fix}", reader.section())
        } else {
            fix.into()
        };
        match presence(path, self.context.surroundings) {
            Presence::Present => {}
            Presence::Absent => self.refuse(fields, name, format!("no {reader} pod {LACKS_FILE} {shown}; {fix}")),
            Presence::Unlikely => {
                self.warn(
                    fields,
                    name,
                    format!("no volume of {reader} {LACKS_FILE} {shown}; unless its image does, {fix}"),
                );
            }
        }
    }

    /// A pattern, as file discovery takes, may match nothing yet.
    fn lacks_key(&self, fields: &Fields, secret: &str, key: &str) -> bool {
        let (kind, namespace) = (ReferenceKind::Secret, self.context.surroundings.home.clone());
        // Whether the Secret has a key is none of a stranger's business.
        self.context.file_access
            && match self.look_up(fields, Reference { kind, namespace, name: secret.into() }) {
                Lookup::Found(data) => !data.contains_key(key) && !key.contains('*'),
                Lookup::Missing => true,
                Lookup::Unchecked => false,
            }
    }

    pub fn is_mounted(&self, path: &str) -> bool {
        presence(path, self.context.surroundings) == Presence::Present
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_is_there_only_where_something_puts_it() {
        let surroundings = Surroundings {
            data_directory: "/data".into(),
            foreign_mounts: vec!["/etc/prometheus/injected".into()],
            ..Surroundings::default()
        };
        let all_are = |expected: Presence, paths: &str| {
            paths.split(' ').for_each(|path| assert_eq!(presence(path, &surroundings), expected, "{path}"));
        };
        all_are(
            Presence::Present,
            "/run/secrets/kubernetes.io/serviceaccount/token /data/a /etc/prometheus/injected/b",
        );
        all_are(Presence::Absent, "/etc/prometheus/secrets/a/b ca.pem /run/secrets/kubernetes.io/serviceaccount/a");
        all_are(Presence::Unlikely, "/database/a /vault/secrets/token");
    }
}
