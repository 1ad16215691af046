//! Scrape classes: settings of the cluster that monitors share, merged as prometheus-operator merges them.

use std::collections::BTreeSet;

use serde_json::Value;

use super::budget::Budget;
use super::fields::{Config, Dialect, Fields, Section};
use super::references::Scope;
use super::relabel::{self, Names};
use super::{Context, http, service_discovery, settings};
use crate::fault::Faults;
use crate::model::object::text;
use crate::syntax::{shown, spelling};

const SCRAPE_CLASSES: &str = "monitors.scrapeClasses";
const FIELD: &str = "scrapeClass";

/// It holds credentials.
#[derive(Default)]
pub struct ScrapeClass {
    tls: Config,
    authorization: Config,
    fallback_protocol: Option<&'static str>,
    metric_relabelings: Vec<Value>,
    relabelings: Vec<Value>,
    pub attach_metadata: Option<Config>,
}

/// The class of a monitor that names this one, or none.
pub fn chosen<'a>(classes: &'a [Value], name: Option<&str>) -> Option<&'a Value> {
    classes.iter().find(|class| name.map_or(class["default"] == true, |name| class["name"] == name))
}

/// All that is wrong with the cluster's classes. `context` is that of the cluster's namespace.
pub fn check(context: &Context) -> Faults {
    let (mut faults, mut names, mut has_default) = (Faults::default(), BTreeSet::new(), false);
    let classes = context.scrape_classes.unwrap_or_default();
    Fields::read_each(classes, SCRAPE_CLASSES, Dialect::Operator, &mut faults, |class| {
        if let Some(name) = class.text("name").filter(|name| !names.insert(*name)) {
            class.fault("name", format!("{} appears twice; rename one", shown(name)));
        }
        if class.flag("default") == Some(true) && std::mem::replace(&mut has_default, true) {
            class.fault("default", "an earlier class is the default; keep one");
        }
        ScrapeClass::read(class, context, Names::Utf8);
    });
    faults
}

impl ScrapeClass {
    /// The class that a monitor names, or else the default one. Without either it is empty.
    pub fn of(monitor: &mut Fields, scope: &Scope, names: Names) -> Self {
        let name = monitor.text(FIELD);
        let Some(classes) = scope.context.scrape_classes else {
            if let Some(name) = name {
                scope.warn(monitor, FIELD, format!("the cluster must have {} in {SCRAPE_CLASSES}", shown(name)));
            }
            return Self::default();
        };
        let Some(class) = chosen(classes, name) else {
            name.into_iter().for_each(|name| monitor.fault(FIELD, unknown(name, classes)));
            return Self::default();
        };
        let (context, mut faults) = (Context { file_access: true, ..*scope.context }, Faults::default());
        let read = Fields::read(class, "", Dialect::Operator, &mut faults, |class| Self::read(class, &context, names));
        if !faults.is_empty() {
            // The faults name Secrets of the cluster's namespace, which are none of a team's business.
            let why = if names == Names::Legacy { ", or needs UTF-8 names" } else { "" };
            let name = shown(text(&class["name"]));
            monitor.fault(FIELD, format!("class {name} has a fault that the cluster's status names{why}"));
        }
        read.unwrap_or_default()
    }

    /// References resolve in the cluster's namespace.
    fn read(class: &mut Fields, context: &Context, names: Names) -> Self {
        let scope = Scope::new(context, &context.surroundings.home);
        class.require("name");
        class.text("name");
        class.flag("default");
        let budget = Budget::new(true);
        Self {
            tls: class.object("tlsConfig", |tls| http::read_tls(tls, &scope)).unwrap_or_default(),
            authorization: class.object("authorization", |it| http::authorization(it, &scope)).unwrap_or_default(),
            fallback_protocol: settings::fallback_protocol(class),
            metric_relabelings: relabel::read(class, "metricRelabelings", names, &budget),
            relabelings: relabel::read(class, "relabelings", names, &budget),
            attach_metadata: service_discovery::attach_metadata(class, context),
        }
    }

    pub fn relabelings(&self) -> &[Value] {
        &self.relabelings
    }

    /// Fills in what a job lacks, apart from its discovery and relabelings. `client` has the job's `tlsConfig`.
    pub fn complete(&self, job: &mut Config, client: &mut Fields, scope: &Scope) {
        if ["basic_auth", "authorization", "oauth2"].iter().all(|method| !job.contains_key(*method)) {
            job.put("authorization", self.authorization.clone());
        }
        if !job.contains_key("fallback_scrape_protocol") {
            job.put("fallbackScrapeProtocol", self.fallback_protocol);
        }
        relabel::prepend(job, "metricRelabelConfigs", &self.metric_relabelings);
        if client.raw("tlsConfig").and_then(Value::as_object).is_none_or(Config::is_empty) {
            return job.put("tlsConfig", self.tls.clone());
        }
        let mut tls = job.get("tls_config").and_then(Value::as_object).cloned().unwrap_or_default();
        for items in [&["ca"][..], &["cert", "key"]] {
            let has = |tls: &Config, item: &str| tls.contains_key(item) || tls.contains_key(&format!("{item}_file"));
            if has(&tls, items[0]) {
                continue;
            }
            if items.iter().any(|item| self.tls.contains_key(*item)) {
                let why = "inherits only the files of its scrape class, and not the Secrets; remove it to inherit all";
                scope.warn(client, "tlsConfig", why);
                continue;
            }
            for key in items.iter().map(|item| format!("{item}_file")) {
                tls.put(&key, self.tls.get(&key).cloned());
            }
        }
        job.put("tlsConfig", tls);
    }
}

fn unknown(name: &str, classes: &[Value]) -> String {
    let fix = match spelling::nearest(name, classes.iter().map(|class| text(&class["name"]))) {
        Some(nearest) => format!("did you mean {nearest}?"),
        None => "add it there, or remove this field".into(),
    };
    format!("{} is not in the cluster's {SCRAPE_CLASSES}; {fix}", shown(name))
}
