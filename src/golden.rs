//! Holds every rendered object and compiled config to the files in tests/golden.
//!
//! `UPDATE_GOLDEN=1 cargo test --lib golden` rewrites them.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::fs;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde_json::{Value, json};
use tokio::task::JoinSet;

use crate::compile::Preview;
use crate::mirror::Mirror;
use crate::model::cluster::ClusterId;
use crate::model::environment::{Environment, OwnMetrics};
use crate::model::kinds::{self, Kind};
use crate::model::object::{Object, encode_data, text};
use crate::model::{Data, StringMap};
use crate::monitors::MonitorState;
use crate::plan::{Plan, fleet};
use crate::render::{Stack, adapter};
use crate::syntax::yaml;
use crate::{k8s, monitors, validate};

const EXPECTED: &str = "tests/golden/expected";

#[tokio::test(flavor = "multi_thread")]
async fn output_equals_the_golden_files() {
    let mut actual = BTreeMap::new();
    for input in inputs() {
        let folder = input.parent().unwrap().file_name().unwrap().display();
        let case = format!("{folder}-{}", input.file_stem().unwrap().display());
        let (objects, config) = outputs(&input).await;
        actual.insert(Path::new(EXPECTED).join(format!("{case}.objects.txt")), objects);
        actual.insert(Path::new(EXPECTED).join(format!("{case}.config.txt")), config);
    }
    if std::env::var_os("UPDATE_GOLDEN").is_some() {
        files_in(EXPECTED, "txt").iter().for_each(|file| fs::remove_file(file).unwrap());
        actual.iter().for_each(|(file, content)| fs::write(file, content).unwrap());
    }
    let fix = "If that is meant, run UPDATE_GOLDEN=1 cargo test --lib golden";
    assert_eq!(files_in(EXPECTED, "txt"), Vec::from_iter(actual.keys().cloned()), "the inputs have changed. {fix}");
    for (file, content) in &actual {
        let expected = fs::read_to_string(file).unwrap();
        for (index, (expected, line)) in expected.lines().zip(content.lines()).enumerate() {
            assert_eq!(line, expected, "{} differs at line {}. {fix}", file.display(), index + 1);
        }
        assert!(*content == expected, "{} differs at its end. {fix}", file.display());
    }
}

fn inputs() -> Vec<PathBuf> {
    let conformance = vec![PathBuf::from("tests/conformance/monitors.yaml")];
    [files_in("examples", "yaml"), conformance, files_in("tests/golden/inputs", "yaml")].concat()
}

fn files_in(directory: &str, extension: &str) -> Vec<PathBuf> {
    let mut files: Vec<_> = fs::read_dir(directory).unwrap().map(|entry| entry.unwrap().path()).collect();
    files.retain(|file| file.extension().is_some_and(|found| found == extension));
    files.sort();
    files
}

/// The objects and the config of the cluster in a file. A file without one gets the default cluster.
async fn outputs(input: &Path) -> (String, String) {
    let world = [read(input), read(Path::new("tests/golden/world.yaml"))].concat();
    let resource = world.iter().find(|object| object.kind == kinds::MONITORING_CLUSTER);
    let id = resource.map_or(ClusterId::new("monitoring", "main"), ClusterId::of);
    let environment = Environment {
        namespaces: vec![id.namespace.clone()],
        own_metrics: Some(OwnMetrics { namespace: "narthex".into(), tls: true }),
        ..Environment::default()
    };
    let spec = resource.map_or(&Value::Null, |resource| &resource.json["spec"]);
    let spec = validate::parse(spec, &environment).unwrap();
    let mut watches = JoinSet::new();
    let mirror = mirror_of(&environment, world.clone(), &mut watches).await;
    let spec = fleet::carried_out(&mirror, &id, spec);
    let stack = Stack { id: &id, uid: "cluster-uid", spec: &spec, environment: &environment };

    let mut objects = planned(&stack, world.clone()).await;
    // An exporter's ServiceMonitor is compiled like any other.
    let own_monitors = objects.iter().filter(|object| object.kind == kinds::SERVICE_MONITOR).cloned();
    let config = compiled(&stack, world.iter().cloned().chain(own_monitors).collect()).await;
    let requests: Vec<_> = objects.iter().filter_map(|object| adapter::Request::from_data(&object.data())).collect();
    let identity = adapter::ServingCertificate { certificate: "certificate".into(), key: "key".into() };
    objects.extend(adapter::render(&environment, &requests, &identity));
    (printed(&objects), printed(&config))
}

async fn mirror_of(environment: &Environment, world: Vec<Object>, watches: &mut JoinSet<()>) -> Arc<Mirror> {
    let mirror = Mirror::start(k8s::testing::serving(world), environment.clone(), false, watches);
    mirror.watches.synced().await;
    mirror
}

async fn planned(stack: &Stack<'_>, world: Vec<Object>) -> Vec<Object> {
    let mut watches = JoinSet::new();
    let mirror = mirror_of(stack.environment, world, &mut watches).await;
    let plan = Plan::make(&mirror, stack, None).await.unwrap();
    assert!(plan.frozen.is_empty(), "{:?}", plan.problems);
    plan.objects
}

async fn compiled(stack: &Stack<'_>, world: Vec<Object>) -> Vec<Object> {
    if !stack.spec.prometheus.enabled {
        return Vec::new();
    }
    let mut watches = JoinSet::new();
    let mirror = mirror_of(stack.environment, world, &mut watches).await;
    let preview = Preview::of(&mirror, stack).await.unwrap();
    for report in mirror.catalog.ids().into_iter().filter_map(|id| preview.report(id)) {
        assert_eq!(report.state, MonitorState::Active, "{}: {}", report.id, report.message);
    }
    preview.secrets().collect()
}

fn read(file: &Path) -> Vec<Object> {
    let object = |mut json: Value| {
        let name = text(&json["kind"]);
        let kind =
            Kind::named(name).or(monitors::MonitorKind::parse(name).map(monitors::MonitorKind::api_kind)).unwrap();
        if let Some(entries) = json.get("stringData") {
            let entries: StringMap = serde_json::from_value(entries.clone()).unwrap();
            json["data"] = encode_data(&entries.into_iter().map(|(key, value)| (key, value.into())).collect());
        }
        json["metadata"]["resourceVersion"] = json!("1");
        Object::of(kind, json)
    };
    yaml::documents(&fs::read(file).unwrap()).unwrap().into_iter().map(object).collect()
}

/// In the plan's order, with the files of Secrets and ConfigMaps as text.
fn printed(objects: &[Object]) -> String {
    let mut out = String::new();
    for object in objects {
        let files: Data = object.data();
        let mut json = object.json.clone();
        json.as_object_mut().unwrap().remove("data");
        write!(out, "=== {}\n{}", object.key(), yaml::to_string(&json)).unwrap();
        for (name, content) in files {
            writeln!(out, "--- {name}\n{}", as_text(&name, &content)).unwrap();
        }
    }
    out
}

/// What gzip makes of a text may change with its library.
fn as_text(name: &str, content: &[u8]) -> String {
    if !name.ends_with(".gz") {
        return String::from_utf8(content.to_vec()).unwrap();
    }
    let mut text = String::new();
    flate2::read::GzDecoder::new(content).read_to_string(&mut text).unwrap();
    text
}
