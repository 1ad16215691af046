//! A ServiceAccount's requests, from the API server's audit log.

use std::fs::File;
use std::io::{BufRead, BufReader, Seek, SeekFrom};
use std::sync::Mutex;

use serde_json::Value;

use super::{Json, testbed};

#[derive(Clone, Debug, PartialEq)]
pub struct Request {
    pub verb: String,
    /// Such as `secrets` or `monitoringclusters/status`.
    pub resource: String,
    pub namespace: String,
    pub name: String,
    pub code: u64,
    pub uri: String,
}

impl Request {
    fn from_event(event: &Value) -> Self {
        let object = &event["objectRef"];
        let resource = format!("{}/{}", object["resource"].text(), object["subresource"].text());
        Self {
            verb: event["verb"].text().to_owned(),
            resource: resource.trim_end_matches('/').to_owned(),
            namespace: object["namespace"].text().to_owned(),
            name: object["name"].text().to_owned(),
            code: event["responseStatus"]["code"].as_u64().unwrap_or(0),
            uri: event["requestURI"].text().to_owned(),
        }
    }

    fn is_write(&self) -> bool {
        matches!(&*self.verb, "create" | "update" | "patch" | "delete" | "deletecollection")
            && !self.uri.contains("dryRun=All")
    }
}

pub struct Audit {
    user: String,
    progress: Mutex<Progress>,
}

struct Progress {
    offset: u64,
    requests: Vec<Request>,
}

impl Audit {
    pub fn from_now(ns: &str, service_account: &str) -> Self {
        let progress = Progress { offset: open().metadata().unwrap().len(), requests: Vec::new() };
        Self { user: format!("system:serviceaccount:{ns}:{service_account}"), progress: Mutex::new(progress) }
    }

    /// Everything but requests for Leases.
    pub fn requests(&self) -> Vec<Request> {
        let mut progress = self.progress.lock().unwrap();
        let mut log = BufReader::new(open());
        log.seek(SeekFrom::Start(progress.offset)).unwrap();
        let mut line = Vec::new();
        while log.read_until(b'\n', &mut line).unwrap() > 0 && line.ends_with(b"\n") {
            progress.offset += line.len() as u64;
            progress.requests.extend(self.parse(&String::from_utf8_lossy(&line)));
            line.clear();
        }
        progress.requests.clone()
    }

    /// The requests that would change something, refused ones included.
    pub fn writes(&self) -> Vec<Request> {
        self.requests().into_iter().filter(Request::is_write).collect()
    }

    fn parse(&self, line: &str) -> Option<Request> {
        let event: Value = line.contains(&self.user).then(|| serde_json::from_str(line).ok())??;
        // A watch is logged when it starts and again when it ends.
        let stage = if event["verb"] == "watch" { "ResponseStarted" } else { "ResponseComplete" };
        let wanted = event["user"]["username"] == self.user && event["stage"] == stage;
        wanted.then(|| Request::from_event(&event)).filter(|request| request.resource != "leases")
    }
}

fn open() -> File {
    File::open(testbed::state().unwrap().join("log/audit.jsonl")).unwrap()
}
