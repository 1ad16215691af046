//! Whole imports, of resources of our own writing.

mod release;
mod schema;
mod variety;

use serde_json::{Value, json};

use super::{Choice, Imported, Inventory, import};
use crate::model::environment::Environment;
use crate::validate;

struct Outcome {
    spec: Value,
    copies: Vec<Value>,
    report: String,
}

fn resource(kind: &str, name: &str, spec: Value) -> Value {
    let metadata = json!({"name": name, "namespace": "watch"});
    json!({"apiVersion": "monitoring.coreos.com/v1", "kind": kind, "metadata": metadata, "spec": spec})
}

fn attempt(objects: Vec<Value>, prometheus: &str) -> Result<Outcome, String> {
    let mut inventory = Inventory::default();
    objects.into_iter().for_each(|object| inventory.add(object, "watch"));
    let choice = Choice { namespace: String::new(), prometheus: prometheus.into(), cluster: "main".into() };
    let Imported { mut objects, report } = import(&inventory, &choice)?;
    let spec = objects.remove(0)["spec"].take();
    validate::parse(&spec, &Environment::default()).unwrap();
    Ok(Outcome { spec, copies: objects, report: report.join("\n") })
}

fn imported(objects: Vec<Value>) -> Outcome {
    attempt(objects, "").unwrap()
}

fn bare(spec: Value) -> Outcome {
    imported(vec![resource("Prometheus", "old", spec)])
}

impl Outcome {
    /// Whether one line has all these parts.
    fn says(&self, parts: &[&str]) -> bool {
        self.report.lines().any(|line| parts.iter().all(|part| line.contains(part)))
    }

    #[track_caller]
    fn assert_says(&self, parts: &[&str]) {
        assert!(self.says(parts), "no line has {parts:?}:\n{}", self.report);
    }
}
