//! A list and a watch that never give up. Objects are handed over undecoded, so a malformed one harms only itself.

use std::collections::HashSet;
use std::hash::{BuildHasher, RandomState};
use std::io::BufRead;
use std::time::{Duration, Instant};

use backon::{BackoffBuilder, ExponentialBuilder};
use http_body_util::BodyExt;
use serde::Deserialize;
use serde_json::value::RawValue;
use tracing::{debug, warn};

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
    /// Events may be late from now until `Resumed` or `Synced`.
    Broken,
    Resumed,
}

pub struct List {
    pub listed: Listed,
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
        Self { listed, namespace: namespace.to_owned(), found: HashSet::new(), hasher: RandomState::new() }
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
    run(&reader, &query, &mut handler).await;
}

async fn run(reader: &Reader, query: &Query, handler: Handler<'_>) {
    let backoff = ExponentialBuilder::new()
        .with_min_delay(Duration::from_millis(100))
        .with_max_delay(LONGEST_PAUSE / 2)
        .with_jitter()
        .without_max_times();
    let mut pauses = backoff.build();
    let mut version = None;
    let mut failing = false;
    loop {
        let started = Instant::now();
        match step(reader, query, &mut version, handler).await {
            Ok(()) => failing = false,
            Err(error) => {
                // 410 is the server's word for an expired version. The others can hide one, or a restored etcd.
                if matches!(error.code(), Some(403 | 404 | 410 | 504)) {
                    version = None;
                }
                if failing || error.code() == Some(410) {
                    debug!(kind = query.kind.name, namespace = query.namespace, %error, "watch failed");
                } else {
                    warn!(kind = query.kind.name, namespace = query.namespace, %error, "watch failed, retrying");
                }
                failing = true;
                handler(WatchEvent::Broken);
            }
        }
        if started.elapsed() > LONGEST_PAUSE * 4 {
            pauses = backoff.build();
        }
        tokio::time::sleep(pauses.next().unwrap_or(LONGEST_PAUSE)).await;
    }
}

/// Returns the version to watch from, or None when there is nothing to watch.
async fn list(reader: &Reader, query: &Query, handler: Handler<'_>) -> Result<Option<String>> {
    let mut list = List::new(&query.namespace, Listed::KindAbsent);
    let mut found = |json: &RawValue| {
        let item = Item::new(head(json).metadata, json);
        list.add(&item);
        handler(WatchEvent::Found(item));
    };
    let version = reader.visit(query, &mut found).await?;
    if let Some(version) = &version {
        list.listed = Listed::At(version.parse().unwrap_or_default());
    }
    handler(WatchEvent::Synced(&list));
    Ok(version)
}

async fn step(reader: &Reader, query: &Query, version: &mut Option<String>, handler: Handler<'_>) -> Result<()> {
    if version.is_none() {
        *version = list(reader, query, handler).await?;
    }
    let Some(version) = version else { return Ok(()) };
    let seconds = WATCH_SECONDS.to_string();
    let parameters = [
        ("watch", "true"),
        ("allowWatchBookmarks", "true"),
        ("timeoutSeconds", &*seconds),
        ("resourceVersion", &**version),
    ];
    let mut body = reader.open(query.request(&parameters, "PartialObjectMetadata"), Vec::new()).await?.into_body();
    handler(WatchEvent::Resumed);
    let follow = async {
        let mut line = Vec::new();
        while let Some(frame) = body.frame().await {
            let chunk = frame.map_err(Error::no_answer)?.into_data().unwrap_or_default();
            let mut rest = &chunk[..];
            while rest.read_until(b'\n', &mut line).is_ok_and(|length| length > 0) {
                if line.ends_with(b"\n") {
                    dispatch(&std::mem::take(&mut line), version, handler)?;
                }
            }
        }
        Ok(())
    };
    let silent = |_| Error::NoAnswer("the watch went silent".into());
    tokio::time::timeout(Duration::from_secs(WATCH_SECONDS + 10), follow).await.map_err(silent)?
}

fn dispatch(line: &[u8], version: &mut String, handler: Handler<'_>) -> Result<()> {
    let line: Line = serde_json::from_slice(line).map_err(|error| Error::undecodable(&error))?;
    let head = head(line.object);
    if line.change == "ERROR" {
        return Err(Error::from_reply(head.code, line.object.get().as_bytes()));
    }
    version.clone_from(&head.metadata.resource_version);
    match line.change {
        "ADDED" | "MODIFIED" => handler(WatchEvent::Put(Item::new(head.metadata, line.object))),
        "DELETED" => handler(WatchEvent::Remove(Item::new(head.metadata, line.object))),
        _ => {}
    }
    Ok(())
}
