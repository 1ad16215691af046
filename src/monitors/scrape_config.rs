//! ScrapeConfigs, and what they have in common with a job written by hand.

use super::compiled::{Builder, ShardBy};
use super::fields::{Config, Fields, Section};
use super::references::Scope;
use super::scrape_class::ScrapeClass;
use super::{http, relabel, service_discovery, settings};

pub fn compile(spec: &mut Fields, name: &str, scope: &Scope, out: &mut Builder) {
    let job_label = spec.text("jobName");
    let config = job(spec, job_label, scope);
    out.add_job(&format!("scrapeConfig/{}/{name}", scope.namespace), ShardBy::Address, || config);
}

/// Reads a job in either dialect.
pub fn job(fields: &mut Fields, job_label: Option<&str>, scope: &Scope) -> Config {
    let mut config = http::client(fields, scope);
    let names = settings::naming(fields, &mut config);
    config.extend(settings::ingestion(fields, scope));
    config.extend(settings::timing(fields, "scrapeInterval", scope.context));
    config.extend(settings::request(fields, "metricsPath", names, &scope.budget));
    fields.copy_flags(&["enableCompression"], true, &mut config);

    let own = relabel::read(fields, fields.either("relabelings", "relabelConfigs"), names, &scope.budget);
    let class = if fields.is_native() { ScrapeClass::default() } else { ScrapeClass::of(fields, scope, names) };
    config.extend(service_discovery::read(fields, !own.is_empty() || !class.relabelings().is_empty(), scope));
    let mut rules = Vec::new();
    if !fields.is_native() {
        rules.extend(relabel::save_job_name(&[class.relabelings(), &own].concat()));
    }
    rules.extend_from_slice(class.relabelings());
    rules.extend(job_label.map(|job| relabel::set("job", job)));
    rules.extend(own);
    config.put("relabelConfigs", rules);
    class.complete(&mut config, fields, scope);
    scope.context.limits.finish(&mut config, fields, "scrapeInterval", scope);
    config
}
