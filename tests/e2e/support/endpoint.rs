//! HTTP, and Prometheus's API, on a pod or a Service.

use serde_json::Value;

use super::http::encode;
use super::{Json, Response, eventually, http, kube};

/// The address is looked up for each request, so an endpoint outlives a restart of its pod.
#[derive(Clone)]
pub struct Endpoint {
    kind: &'static str,
    ns: String,
    name: String,
    port: u16,
}

impl Endpoint {
    pub fn pod(ns: &str, name: &str, port: u16) -> Self {
        Self { kind: "pod", ns: ns.to_owned(), name: name.to_owned(), port }
    }

    pub fn service(ns: &str, name: &str, port: u16) -> Self {
        Self { kind: "service", ..Self::pod(ns, name, port) }
    }

    /// `IP:PORT`.
    pub fn address(&self) -> Result<String, String> {
        let object = kube().fetch(self.kind, &self.ns, &self.name).map_err(|error| error.to_string())?;
        match object["status"]["podIP"].as_str().or(object["spec"]["clusterIP"].as_str()) {
            None | Some("None") => Err(format!("{} {} has no address", self.kind, self.name)),
            Some(ip) => Ok(format!("{ip}:{}", self.port)),
        }
    }

    pub fn request(&self, method: &str, path: &str, headers: &[(&str, &str)], body: &str) -> Result<Response, String> {
        http(method, &format!("http://{}{path}", self.address()?), headers, body)
    }

    /// The body of a 2xx response.
    pub fn get(&self, path: &str) -> Result<String, String> {
        self.request("GET", path, &[], "")?.into_result()
    }

    /// The `data` of `/api/v1/PATH`.
    pub fn api(&self, path: &str) -> Result<Value, String> {
        let body = self.get(&format!("/api/v1/{path}"))?;
        let mut reply: Value = serde_json::from_str(&body).map_err(|error| format!("{error}: {body}"))?;
        Ok(reply["data"].take())
    }

    /// The series of an instant query, each with `metric` and `value`.
    pub fn query(&self, promql: &str) -> Result<Vec<Value>, String> {
        Ok(self.api(&format!("query?query={}", encode(promql)))?["result"].items().to_vec())
    }

    /// The value of a query that gives exactly one series.
    pub fn value(&self, promql: &str) -> Result<f64, String> {
        match self.query(promql)?.as_slice() {
            [series] => series["value"][1].text().parse().map_err(|_| series.to_string()),
            other => Err(format!("{} series: {}", other.len(), Value::from(other))),
        }
    }

    /// Waits until a query gives at least one series.
    #[track_caller]
    pub fn wait_for(&self, promql: &str) -> Vec<Value> {
        eventually(promql, || match self.query(promql) {
            Ok(series) if series.is_empty() => Err("no series".to_owned()),
            other => other,
        })
    }

    /// The active targets.
    pub fn targets(&self) -> Result<Vec<Value>, String> {
        Ok(self.api("targets?state=active")?["activeTargets"].items().to_vec())
    }

    /// The names of the scrape jobs.
    pub fn jobs(&self) -> Result<Vec<String>, String> {
        Ok(self.api("scrape_pools")?["scrapePools"].items().iter().map(|job| job.text().to_owned()).collect())
    }

    pub fn rule_groups(&self) -> Result<Vec<Value>, String> {
        Ok(self.api("rules")?["groups"].items().to_vec())
    }

    /// The rules of all groups.
    pub fn rules(&self) -> Result<Vec<Value>, String> {
        Ok(self.rule_groups()?.iter().flat_map(|group| group["rules"].items()).cloned().collect())
    }
}
