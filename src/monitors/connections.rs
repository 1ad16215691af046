//! What the spec has Prometheus connect to with credentials, apart from remote writes: remote reads, existing
//! Alertmanagers, the control plane and the targets of a scrape class.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::fields::{Config, Dialect, Fields, Section};
use super::references::Scope;
use super::{Context, http, scrape_class};
use crate::fault::Faults;
use crate::model::jobs::System;
use crate::model::spec::Spec;
use crate::syntax::shown;

/// Each part is compiled alone, so that a missing Secret takes out only what names it. It holds credentials.
#[derive(Clone, Default)]
pub struct Connections {
    pub remote_read: Vec<Value>,
    /// By the path in the spec. None where it has a fault.
    clients: BTreeMap<String, Option<Value>>,
    pub faults: Faults,
}

impl Connections {
    /// References resolve in `namespace`.
    pub fn of(spec: &Spec, namespace: &str, context: &Context) -> Self {
        let (scope, mut all) = (Scope::new(context, namespace), Self::default());
        for (index, entry) in spec.prometheus.remote_read.iter().enumerate() {
            let path = format!("prometheus.remoteRead[{index}]");
            let earlier = all.remote_read.clone();
            let read = all.compile(entry, &path, |entry| remote_read(entry, &scope, &earlier));
            all.remote_read.extend(read);
        }
        let of_alertmanagers = spec.alerting.alertmanagers.iter().enumerate().map(|(index, service)| {
            let (tls, basic, other) = (&service.tls_config, &service.basic_auth, &service.authorization);
            (alertmanager_path(index), json!({"tlsConfig": tls, "basicAuth": basic, "authorization": other}))
        });
        let of_jobs = spec.system_jobs().map(|job| (job.path(), json!({"tlsConfig": job.settings.tls_config})));
        for (path, settings) in of_alertmanagers.chain(of_jobs) {
            let client = all.compile(&settings, &path, |settings| http::client_without_proxy(settings, &scope));
            all.clients.insert(path, client);
        }
        all.faults.extend(scrape_class::check(context));
        all
    }

    fn compile(&mut self, value: &Value, path: &str, read: impl FnOnce(&mut Fields) -> Config) -> Option<Value> {
        let mut faults = Faults::default();
        let config = Fields::read(value, path, Dialect::Operator, &mut faults, |fields| read(fields));
        let config = config.filter(|_| faults.is_empty());
        self.faults.extend(faults);
        config.map(Value::from)
    }

    /// TLS and credentials in Prometheus's words, or None when they can't be had.
    pub fn of_alertmanager(&self, index: usize) -> Option<Value> {
        self.client(&alertmanager_path(index))
    }

    pub fn of_job(&self, job: &System) -> Option<Value> {
        self.client(&job.path())
    }

    fn client(&self, path: &str) -> Option<Value> {
        self.clients.get(path).cloned().unwrap_or(Some(json!({})))
    }
}

fn alertmanager_path(index: usize) -> String {
    format!("alerting.alertmanagers[{index}]")
}

fn remote_read(entry: &mut Fields, scope: &Scope, earlier: &[Value]) -> Config {
    let mut out = http::endpoint(entry, scope);
    entry.copy_flags(&["readRecent"], false, &mut out);
    entry.copy_flags(&["filterExternalLabels"], true, &mut out);
    out.put("requiredMatchers", json!(entry.pairs("requiredMatchers")));
    let (name, url) = (out.get("name"), out.get("url"));
    if earlier.iter().any(|other| other.get("name") == name && (name.is_some() || other.get("url") == url)) {
        match name.and_then(Value::as_str) {
            Some(name) => entry.fault("name", format!("{} appears twice; rename one", shown(name))),
            None => entry.fault("name", "is required when two entries have the same url"),
        }
    }
    out
}
