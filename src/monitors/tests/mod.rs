//! Helpers that the compiler's tests share.

mod classes;
mod costs;
mod credentials;
mod enforced;
mod hand_written;
mod monitors;
mod needs;
mod properties;
mod providers;
mod remote_writes;
mod targets;

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::sync::{Arc, LazyLock};

use serde_json::json;

pub(super) use self::properties::mutated;
use super::*;
use crate::syntax::yaml;

const ONE_SHARD: Shard = Shard { index: 0, count: 1 };
pub(super) const PASSWORD: &str = "hunter2";

static SAMPLES: LazyLock<Value> = LazyLock::new(|| value(include_str!("samples.yaml")));

static KEYS: LazyLock<Arc<BTreeMap<String, Vec<u8>>>> = LazyLock::new(|| {
    let identity = rcgen::generate_simple_self_signed(["client".to_owned()]).unwrap();
    let keys = [
        ("user", "admin".into()),
        ("password", PASSWORD.into()),
        ("token", format!("{PASSWORD}\n").into()),
        ("url", format!("https://a.test/{PASSWORD}\n").into()),
        ("uuid", "00000000-0000-4000-8000-000000000002".into()),
        ("placeholder", "<unchecked>".into()),
        ("empty", Vec::new()),
        ("binary", vec![0xff]),
        ("large", vec![b'a'; 300 << 10]),
        ("cert", identity.cert.pem().into()),
        ("key", identity.signing_key.serialize_pem().into()),
        ("other-key", rcgen::KeyPair::generate().unwrap().serialize_pem().into()),
    ];
    Arc::new(keys.into_iter().map(|(key, value)| (key.to_owned(), value)).collect())
});

/// Holds `shop/keys`, as a Secret and as a ConfigMap, and records what it is asked.
#[derive(Default)]
pub(super) struct Cluster(RefCell<Vec<Reference>>, Surroundings);

impl Resolver for Cluster {
    fn get(&self, reference: &Reference) -> Lookup {
        self.0.borrow_mut().push(reference.clone());
        match (reference.namespace.as_str(), reference.name.as_str()) {
            ("shop", "keys") => Lookup::Found(KEYS.clone()),
            (_, "unchecked") => Lookup::Unchecked,
            _ => Lookup::Missing,
        }
    }
}

impl Cluster {
    pub(super) fn with(surroundings: Surroundings) -> Self {
        Self(RefCell::default(), surroundings)
    }

    pub(super) fn context(&self, file_access: bool) -> Context<'_> {
        Context {
            version: Version::new(3, 5, 0),
            rules_version: None,
            scrape_interval: Duration::from_secs(30),
            file_access,
            is_lenient: false,
            surroundings: &self.1,
            scrape_classes: Some(&[]),
            limits: &limits::UNLIMITED,
            references: self,
        }
    }
}

pub(super) fn value(text: &str) -> Value {
    yaml::documents(text.as_bytes()).unwrap().remove(0)
}

/// Compiles `shop/web`, whose spec is given as YAML.
fn build(kind: MonitorKind, spec: &str) -> Result<Compiled, Faults> {
    compile(kind, "shop", "web", &value(spec).to_string(), &Cluster::default().context(false))
}

/// Compiles a ServiceMonitor with one endpoint.
fn endpoint(fields: &str) -> Result<Compiled, Faults> {
    build(MonitorKind::ServiceMonitor, &format!("{{selector: {{}}, endpoints: [{{{fields}}}]}}"))
}

fn config_file(compiled: &Compiled, shard: Shard) -> String {
    let mut file = String::new();
    compiled.jobs().iter().for_each(|job| job.write(shard, &mut file));
    assert!(file.len() <= compiled.size());
    format!("global: {{scrape_interval: 30s}}\nscrape_configs:\n{file}")
}

fn first_job(compiled: &Compiled) -> Value {
    value(&config_file(compiled, ONE_SHARD))["scrape_configs"][0].take()
}

#[track_caller]
pub(super) fn assert_refused<T: std::fmt::Debug>(result: Result<T, Faults>, expected: &str) {
    let message = result.unwrap_err().to_string();
    assert!(message.contains(expected) && !message.contains(PASSWORD), "{message}");
}
