//! Probes: one job that sends every target through a prober.

use serde_json::{Value, json};

use super::budget::Budget;
use super::compiled::{Builder, ShardBy};
use super::fields::{Config, Fields, Section};
use super::references::Scope;
use super::relabel::{self, Names, copy};
use super::scrape_class::ScrapeClass;
use super::selection::{Discovery, Role};
use super::{http, settings};

enum Targets {
    Static(Value),
    Ingress(Discovery),
}

pub fn compile(spec: &mut Fields, name: &str, scope: &Scope, out: &mut Builder) {
    let mut config = http::client_without_proxy(spec, scope);
    config.extend(settings::ingestion(spec, scope));
    config.extend(settings::timing(spec, "interval", scope.context));
    config.put("params", params(spec));
    config.put("metricRelabelConfigs", relabel::read(spec, "metricRelabelings", Names::Utf8, &scope.budget));
    let class = ScrapeClass::of(spec, scope, Names::Utf8);
    spec.require("prober");
    let address = spec.object("prober", |prober| read_prober(prober, scope, &mut config));
    let job_label = spec.text("jobName");
    let Some((targets, own)) = read_targets(spec, scope.namespace, &scope.budget) else {
        return spec.fault("targets", "names nothing to probe; set staticConfig.static or ingress");
    };

    let own = [class.relabelings(), &own].concat();
    let mut rules = Vec::from_iter(relabel::save_job_name(&own));
    rules.extend(job_label.map(|job| relabel::set("job", job)));
    match targets {
        Targets::Static(group) => {
            config.put("staticConfigs", vec![group]);
            rules.push(copy("__address__", "__param_target"));
        }
        Targets::Ingress(discovery) => {
            let discovery = discovery.allowed(spec, "targets.ingress.namespaceSelector", scope);
            config.put("kubernetes_sd_configs", discovery.config(None));
            rules.extend(discovery.filters());
            rules.extend(ingress_labels());
        }
    }
    rules.push(copy("__param_target", "instance"));
    rules.extend(address.flatten().map(|address| relabel::set("__address__", address)));
    relabel::spend_on_generated(spec, &rules, &scope.budget);
    rules.extend(own);
    config.put("relabelConfigs", rules);
    class.complete(&mut config, spec, scope);
    scope.context.limits.finish(&mut config, spec, "interval", scope);
    out.add_job(&format!("probe/{}/{name}", scope.namespace), ShardBy::ProbedTarget, || config);
}

pub fn discovery(spec: &mut Fields, namespace: &str) -> Option<Discovery> {
    match read_targets(spec, namespace, &Budget::new(true))?.0 {
        Targets::Ingress(discovery) => Some(discovery),
        Targets::Static(_) => None,
    }
}

/// Returns the prober's address.
fn read_prober<'a>(prober: &mut Fields<'a>, scope: &Scope, config: &mut Config) -> Option<&'a str> {
    config.extend(http::proxy(prober, scope));
    config.put("scheme", settings::scheme(prober));
    config.put("metricsPath", prober.text("path").unwrap_or("/probe"));
    let address = prober.text("url").filter(|address| http::is_host(address));
    if address.is_none() {
        prober.fault(
            "url",
            "must be a host and port, such as blackbox-exporter:9115; scheme and path have their own fields",
        );
    }
    address
}

fn params(spec: &mut Fields) -> Config {
    let mut params = Config::new();
    spec.objects("params", |param| {
        param.require("name");
        let values = param.texts("values");
        if param.text("name").is_some_and(|name| params.insert(name.into(), values.into()).is_some()) {
            param.fault("name", "appears twice; merge the values");
        }
    });
    params.extend(spec.text("module").map(|module| ("module".into(), json!([module]))));
    params
}

/// The targets and the user's rules for them. Static targets win over Ingresses.
fn read_targets(spec: &mut Fields, namespace: &str, budget: &Budget) -> Option<(Targets, Vec<Value>)> {
    let own_rules = |fields: &mut Fields| relabel::read(fields, "relabelingConfigs", Names::Utf8, budget);
    spec.object("targets", |targets| {
        let listed = targets.object("staticConfig", |group| {
            let (addresses, mut labels, own) =
                (group.texts("static"), settings::labels(group, "labels"), own_rules(group));
            labels.entry("namespace".into()).or_insert_with(|| namespace.into());
            (!addresses.is_empty()).then(|| (Targets::Static(json!({"targets": addresses, "labels": labels})), own))
        });
        let discovered = targets.object("ingress", |ingress| {
            (Targets::Ingress(Discovery::read(ingress, Role::Ingress, namespace)), own_rules(ingress))
        });
        listed.flatten().or(discovered)
    })?
}

fn ingress_labels() -> [Value; 4] {
    [
        json!({
            "source_labels": ["__meta_kubernetes_ingress_scheme", "__address__", "__meta_kubernetes_ingress_path"],
            "regex": "(.+);(.+);(.+)",
            "replacement": "$1://$2$3",
            "target_label": "__param_target",
        }),
        copy("__meta_kubernetes_namespace", "namespace"),
        copy("__meta_kubernetes_ingress_name", "ingress"),
        copy("__address__", "__tmp_ingress_address"),
    ]
}
