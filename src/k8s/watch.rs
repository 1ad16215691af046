//! A list and a watch that never give up. Objects are handed over undecoded, so a malformed one harms only itself.

use std::collections::HashSet;
use std::hash::{BuildHasher, RandomState};
use std::io::BufRead;
use std::time::{Duration, Instant};

use backon::{BackoffBuilder, ExponentialBuilder};
use http_body_util::BodyExt;
use serde::Deserialize;
use serde_json::value::RawValue;
use tokio::sync::Notify;
use tracing::{debug, warn};

use super::absence::{Absence, crd_query};
use super::query::collection;
use super::reader::Listing;
use super::{Error, Query, Reader, Result};
use crate::model::kinds::Kind;
use crate::model::object::Object;

/// The server ends each watch after this long. One that outlives it has lost its connection unnoticed.
const WATCH_SECONDS: u64 = 120;
const LONGEST_PAUSE: Duration = Duration::from_secs(5);

pub type ResourceVersion = u64;

pub enum WatchEvent<'a> {
    /// An object in a list. `Synced` follows, unless the list breaks off.
    Found(Item<'a>),
    /// A list is complete. What it doesn't contain is gone, although no `Remove` says so.
    Synced(&'a List),
    Put(Item<'a>),
    Remove(Item<'a>),
    /// Events may be late from now until `Resumed` or `Synced`. The next list outranks all that is known by now, even
    /// where its resourceVersions are lower.
    Broken,
    Resumed,
}

pub struct List {
    pub listed: Listed,
    /// How many restores of etcd had been noticed when it began.
    pub restores: u64,
    namespace: String,
    /// Hashes of the names, because a list can cover every Secret in the cluster.
    found: HashSet<u64>,
    hasher: RandomState,
}

/// How far a watch has come.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Listed {
    At(ResourceVersion),
    /// The kind or the namespace doesn't exist, which lists as empty.
    KindAbsent,
}

impl List {
    /// `namespace` is that of its query.
    pub fn new(namespace: &str, listed: Listed) -> Self {
        Self { listed, restores: 0, namespace: namespace.to_owned(), found: HashSet::new(), hasher: RandomState::new() }
    }

    pub fn add(&mut self, item: &Item) {
        self.found.insert(self.hasher.hash_one((&*item.namespace, &*item.name)));
    }

    /// The namespace is empty for a cluster-scoped kind.
    pub fn contains(&self, namespace: &str, name: &str) -> bool {
        self.found.contains(&self.hasher.hash_one((namespace, name)))
    }

    /// For a list within one namespace, or of a cluster-scoped kind.
    pub fn contains_name(&self, name: &str) -> bool {
        self.contains(&self.namespace, name)
    }
}

impl Listed {
    /// Whether the watch has seen all that happened up to this version.
    pub fn covers(self, version: ResourceVersion) -> bool {
        match self {
            Self::At(reached) => version <= reached,
            Self::KindAbsent => true,
        }
    }
}

pub struct Item<'a> {
    pub namespace: String,
    pub name: String,
    pub version: ResourceVersion,
    pub json: &'a RawValue,
}

#[derive(Deserialize)]
struct Line<'a> {
    #[serde(rename = "type")]
    change: &'a str,
    #[serde(borrow)]
    object: &'a RawValue,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Head {
    metadata: HeadMetadata,
    code: u16,
    details: serde_json::Value,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct HeadMetadata {
    namespace: String,
    name: String,
    resource_version: String,
}

impl<'a> Item<'a> {
    fn new(head: HeadMetadata, json: &'a RawValue) -> Self {
        let version = head.resource_version.parse().unwrap_or_default();
        Self { namespace: head.namespace, name: head.name, version, json }
    }

    /// An object that is nested too deeply to decode keeps only its name.
    pub fn object(&self, kind: Kind) -> Object {
        let named =
            || serde_json::json!({"metadata": {"namespace": self.namespace, "name": self.name}, "spec": "unreadable"});
        Object::of(kind, serde_json::from_str(self.json.get()).unwrap_or_else(|_| named()))
    }
}

fn head(json: &RawValue) -> Head {
    serde_json::from_str(json.get()).unwrap_or_default()
}

type Handler<'a> = &'a mut (dyn FnMut(WatchEvent) + Send);

/// Runs until it is dropped.
pub async fn watch(reader: Reader, query: Query, mut handler: impl FnMut(WatchEvent) + Send) {
    loop {
        let restores = reader.restores().count();
        let mut watcher = Watcher { reader: &reader, query: &query, restores, position: None, highest: 0 };
        tokio::select! {
            biased;
            () = reader.restores().after(restores) => {}
            () = watcher.run(&mut handler) => {}
        }
        handler(WatchEvent::Broken);
    }
}

/// One watch, between two restores of etcd.
struct Watcher<'a> {
    reader: &'a Reader,
    query: &'a Query,
    restores: u64,
    /// The resourceVersion to go on from. None calls for a list.
    position: Option<String>,
    highest: ResourceVersion,
}

impl Watcher<'_> {
    async fn run(&mut self, handler: Handler<'_>) {
        let backoff = ExponentialBuilder::new()
            .with_min_delay(Duration::from_millis(100))
            .with_max_delay(LONGEST_PAUSE / 2)
            .with_jitter()
            .without_max_times();
        let mut pauses = backoff.build();
        let mut failing = false;
        loop {
            let started = Instant::now();
            let outcome = self.step(handler).await;
            if let Err(error) = &outcome {
                let (kind, namespace) = (self.query.kind.name, &self.query.namespace);
                // 410 is the server's word for an expired version.
                if failing || error.code() == Some(410) {
                    debug!(kind, namespace, %error, "watch failed");
                } else {
                    warn!(kind, namespace, %error, "watch failed, retrying");
                }
                if calls_for_a_list(error, failing) {
                    self.position = None;
                }
                handler(WatchEvent::Broken);
            }
            failing = outcome.is_err();
            if started.elapsed() > LONGEST_PAUSE * 4 {
                pauses = backoff.build();
            }
            tokio::time::sleep(pauses.next().unwrap_or(LONGEST_PAUSE)).await;
        }
    }

    async fn step(&mut self, handler: Handler<'_>) -> Result<()> {
        let mut position = match self.position.clone() {
            // A watch from a version in the future is not refused. It stays silent.
            Some(position) => {
                self.advance(&self.reader.version_now(self.query).await?)?;
                position
            }
            None => match self.list(handler).await? {
                Listing::At(version) => version,
                Listing::Absent(Absence::Crd(version)) => return self.wait_for_crd(version).await,
                Listing::Absent(Absence::Unwatchable) => return Ok(()),
            },
        };
        let outcome = follow(self.reader, self.query, &mut position, handler).await;
        self.highest = self.highest.max(position.parse().unwrap_or_default());
        self.position = Some(position);
        outcome
    }

    async fn list(&mut self, handler: Handler<'_>) -> Result<Listing> {
        let mut list = List { restores: self.restores, ..List::new(&self.query.namespace, Listed::KindAbsent) };
        let mut found = |json: &RawValue| {
            let item = Item::new(head(json).metadata, json);
            list.add(&item);
            handler(WatchEvent::Found(item));
        };
        let listing = self.reader.visit(self.query, &mut found).await?;
        if let Listing::At(version) = &listing {
            list.listed = Listed::At(self.advance(version)?);
        }
        handler(WatchEvent::Synced(&list));
        Ok(listing)
    }

    /// Takes in the version of a list, which is always the latest, and so falls only by a restore.
    fn advance(&mut self, version: &str) -> Result<ResourceVersion> {
        let version = version.parse().unwrap_or_default();
        if version < self.highest {
            self.reader.restores().report(self.restores);
            return Err(Error::Refused { code: 410, reason: String::new(), message: "etcd was restored".into() });
        }
        self.highest = version;
        Ok(version)
    }

    /// Returns when the CRD of an absent kind has changed since this version.
    async fn wait_for_crd(&self, mut version: String) -> Result<()> {
        let (query, changed) = (crd_query(self.query.kind).metadata_only(), Notify::new());
        let mut notice = |event: WatchEvent| {
            if matches!(event, WatchEvent::Put(_) | WatchEvent::Remove(_)) {
                changed.notify_one();
            }
        };
        loop {
            let spacing = tokio::time::sleep(LONGEST_PAUSE);
            tokio::select! {
                () = changed.notified() => return Ok(()),
                outcome = follow(self.reader, &query, &mut version, &mut notice) => outcome?,
            }
            spacing.await;
        }
    }
}

/// An outage can hide a restore, whose versions may have overtaken ours by now. One cut stream is no outage: proxies
/// cut them all the time. And a server that asks for less must not get lists.
fn calls_for_a_list(error: &Error, has_failed_before: bool) -> bool {
    match error {
        Error::NoAnswer(_) => has_failed_before,
        _ => error.code() != Some(429),
    }
}

/// Hands over the events after `version`, which it moves along, until the server ends the watch.
async fn follow(reader: &Reader, query: &Query, version: &mut String, handler: Handler<'_>) -> Result<()> {
    let seconds = WATCH_SECONDS.to_string();
    let parameters = [
        ("watch", "true"),
        ("allowWatchBookmarks", "true"),
        ("timeoutSeconds", &*seconds),
        ("resourceVersion", &**version),
    ];
    let mut body = reader.open(query.request(&parameters, "PartialObjectMetadata")).await?.into_body();
    handler(WatchEvent::Resumed);
    let follow = async {
        let mut line = Vec::new();
        while let Some(frame) = body.frame().await {
            let chunk = frame.map_err(Error::no_answer)?.into_data().unwrap_or_default();
            let mut rest = &chunk[..];
            while rest.read_until(b'\n', &mut line).is_ok_and(|length| length > 0) {
                if line.ends_with(b"\n") {
                    *version = dispatch(reader, query, &std::mem::take(&mut line), handler)?;
                }
            }
        }
        Ok(())
    };
    let silent = |_| Error::NoAnswer("the watch went silent".into());
    tokio::time::timeout(Duration::from_secs(WATCH_SECONDS + 10), follow).await.map_err(silent)?
}

/// Returns the event's resourceVersion.
fn dispatch(reader: &Reader, query: &Query, line: &[u8], handler: Handler<'_>) -> Result<String> {
    let line: Line = serde_json::from_slice(line).map_err(|error| Error::undecodable(&error))?;
    let head = head(line.object);
    if line.change == "ERROR" {
        let refusal = Error::from_reply(head.code, line.object.get().as_bytes());
        let delay = head.details["retryAfterSeconds"].to_string();
        reader.hold_back(&collection(query.kind, &query.namespace), &refusal, Some(&delay));
        return Err(refusal);
    }
    let version = head.metadata.resource_version.clone();
    match line.change {
        "ADDED" | "MODIFIED" => handler(WatchEvent::Put(Item::new(head.metadata, line.object))),
        "DELETED" => handler(WatchEvent::Remove(Item::new(head.metadata, line.object))),
        _ => {}
    }
    Ok(version)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_cut_stream_is_resumed_and_an_outage_is_listed_after() {
        let refused = |code| Error::Refused { code, reason: String::new(), message: String::new() };
        let lists = |error: Error| [false, true].map(|before| calls_for_a_list(&error, before));
        assert_eq!(lists(Error::NoAnswer("reset".into())), [false, true]);
        assert_eq!([410, 429].map(refused).map(lists), [[true; 2], [false; 2]]);
    }
}
