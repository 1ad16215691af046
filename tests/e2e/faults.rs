//! Random calls under random faults. `NARTHEX_SEED` picks the run, and `NARTHEX_FAULT_STEPS` makes it longer.

use std::collections::BTreeMap;
use std::thread;
use std::time::Duration;

use fastrand::Rng;

use crate::fixtures::*;
use crate::support::*;

tests! {
    the_last_acknowledged_configuration_outlasts_faults: exclusive,
}

const SECRET: &str = "chaos-secret-";

struct Run<'w> {
    w: &'w World,
    s: &'w Server<'w>,
    proxy: &'w FaultProxy,
    rng: Rng,
    /// The last acknowledged configuration, and every later one whose call got no clear answer. None is uninstalled.
    possible: Vec<Option<u64>>,
    /// The number that each rule object's expression holds.
    rules: BTreeMap<String, u64>,
    replies: String,
}

fn setting(name: &str, default: u64) -> u64 {
    testbed::setting(name).map_or(default, |value| value.parse().unwrap())
}

/// Configuration `number`. Two in three have a bucket, with credentials of their own.
fn configuration(w: &World, number: u64) -> Value {
    let mut storage = json!({});
    if !number.is_multiple_of(3) {
        storage = s3(&format!("{SECRET}{number}!"));
        storage["s3"]["accessKeyID"] = json!(format!("key-{number}"));
    }
    let mode = if number % 4 == 1 { "HighlyAvailable" } else { "AllInOne" };
    quiet(
        w,
        json!({"mode": mode, "storage": storage, "prometheus": {"externalLabels": {"number": format!("n{number}n")}}}),
    )
}

fn random_faults(mut rng: Rng) -> impl FnMut(&str) -> Option<Fault> {
    move |line| match rng.u32(..400) {
        0..40 if line.contains("watch=true") => Some(Fault::Expired),
        0..16 if !line.starts_with("GET ") => Some(Fault::Status(409)),
        40..50 => Some(Fault::Status(429)),
        50..60 => Some(Fault::Status(500)),
        60..70 => Some(Fault::LostReply),
        70 if !line.contains("limit=") => Some(Fault::Silence),
        _ => None,
    }
}

impl Run<'_> {
    /// One call in five has Narthex killed at a random moment of it, or of the work that follows.
    fn call(&mut self, method: &str, request: Value, outcome: Option<u64>) {
        let kill_after = (self.rng.u32(..5) == 0).then(|| Duration::from_millis(self.rng.u64(..500)));
        let s = self.s;
        let reply = thread::scope(|scope| {
            let call = scope.spawn(|| s.grpc(method, request));
            kill_after.inspect(|delay| {
                thread::sleep(*delay);
                s.kill();
            });
            call.join().unwrap()
        });
        self.replies += &format!("{reply:?}\n");
        match reply.map_err(|error| error.code) {
            Ok(_) => self.possible = vec![outcome],
            Err("FAILED_PRECONDITION" | "NOT_FOUND" | "ABORTED") => {}
            Err("INVALID_ARGUMENT") => panic!("{}", self.replies),
            Err(_) => self.possible.push(outcome),
        }
        kill_after.inspect(|_| s.restart());
    }

    fn step(&mut self, number: u64) {
        let rule = format!("r{}", self.rng.u32(..4));
        match self.rng.u32(..20) {
            0..10 => self.call(
                "ConfigureCluster",
                json!({"configuration": configuration(self.w, number), "replace": true}),
                Some(number),
            ),
            10 => self.call("UninstallCluster", json!({}), None),
            11..13 => self.proxy.cut(),
            13..15 if self.rules.remove(&rule).is_some() => self.w.delete("prometheusrule", &rule),
            _ => {
                self.w.apply(recording(&rule, &format!("vector({number})")));
                self.rules.insert(rule, number);
            }
        }
        thread::sleep(Duration::from_millis(self.rng.u64(..800)));
    }

    /// The configuration that is in force once an uninstall, if there was one, has been followed by an install.
    fn conclude(&mut self, spare: u64) -> u64 {
        let standing = self
            .w
            .try_get("monitoringcluster", "main")
            .filter(|cluster| cluster["metadata"]["deletionTimestamp"].is_null());
        let number = standing.map(|cluster| {
            cluster["spec"]["prometheus"]["externalLabels"]["number"].text().trim_matches('n').parse().unwrap()
        });
        assert!(self.possible.contains(&number), "{number:?} is stored, and only {:?} may be", self.possible);
        number.unwrap_or_else(|| {
            self.s.wait_state("NOT_INSTALLED");
            self.s.configure(configuration(self.w, spare));
            spare
        })
    }
}

/// What a fresh install has too. History and earlier credentials are kept on purpose, and volumes are judged apart.
fn comparable(w: &World) -> Vec<String> {
    let kept = ["controllerrevision/", "persistentvolumeclaim/", "secret/main-credentials-"];
    let names = inventory(w).into_iter().filter(|name| !kept.iter().any(|prefix| name.starts_with(prefix)));
    // These end in a hash of the namespace, or in a Deployment's random suffixes.
    let stem = |name: String| match name.starts_with("clusterrole") || name.starts_with("pod/main-thanos") {
        true => name.split('-').take(3).collect::<Vec<_>>().join("-"),
        false => name,
    };
    let mut names: Vec<_> = names.map(stem).collect();
    // Without a Thanos image no pod gets ready, so a Deployment's rollout keeps an old pod beside the new one.
    names.dedup_by(|a, b| a == b && a.starts_with("pod/main-thanos"));
    names
}

fn secret_text(secret: &Value) -> String {
    secret["data"].as_object().into_iter().flatten().map(|(key, _)| decoded(secret, key)).collect()
}

/// Every config that was ever sent holds the objects that existed throughout.
fn assert_never_partial(proxy: &FaultProxy) {
    let writes: Vec<_> =
        proxy.writes().into_iter().filter(|(line, _)| line.contains("/secrets/main-prometheus-config-")).collect();
    assert!(writes.len() > 2);
    for (line, body) in writes {
        assert!(line.starts_with("PATCH "), "{line}");
        let text = secret_text(&serde_json::from_slice(&body).unwrap());
        let parts = if line.contains("-config-00") {
            ["scrape_config_files", "job_name"]
        } else {
            ["/anchor/0", "vector(424242)"]
        };
        parts.iter().for_each(|part| assert_contains(&text, part));
    }
}

fn the_last_acknowledged_configuration_outlasts_faults() {
    let (seed, steps) = (setting("NARTHEX_SEED", 1), setting("NARTHEX_FAULT_STEPS", 60));
    let (w, proxy) = (World::new(), FaultProxy::start());
    let s = w.server().api_server(&proxy.url).env("RUST_LOG", "narthex=debug").start();
    w.apply(service_monitor("anchor", "nothing", json!({})));
    w.apply(recording("anchor", "vector(424242)"));
    s.install(configuration(&w, 0));
    let volume = || w.get("persistentvolumeclaim", "data-main-prometheus-0")["spec"]["volumeName"].take();
    let first_volume = volume();

    let mut run = Run {
        w: &w,
        s: &s,
        proxy: &proxy,
        rng: Rng::with_seed(seed),
        possible: vec![Some(0)],
        rules: BTreeMap::new(),
        replies: String::new(),
    };
    proxy.fail(random_faults(run.rng.fork()));
    for number in 1..=steps {
        if number % 60 == 30 {
            testbed::restart_apiserver();
        }
        run.step(number);
    }
    proxy.heal();
    let number = run.conclude(steps + 1);

    let text_of = |name: &str| w.try_get("secret", name).map(|secret| secret_text(&secret)).unwrap_or_default();
    eventually("the main config", || text_of("main-prometheus-config-00").contains(&format!("n{number}n")));
    eventually_eq("the rules", run.rules.clone(), || {
        let secret = w.try_get("secret", "main-prometheus-config-01").unwrap_or_default();
        let number_in = |name: String| {
            let key = format!("rules-{}_{name}.yaml", w.ns);
            let text = secret["data"].get(&key).map(|_| decoded(&secret, &key))?;
            Some((name, text.split_once("vector(")?.1.split_once(')')?.0.parse().ok()?))
        };
        (0..4).filter_map(|index| number_in(format!("r{index}"))).collect::<BTreeMap<String, u64>>()
    });
    if number.is_multiple_of(3) {
        s.wait_installed();
    } else {
        assert_eq!(stored_secret(&w, "secretAccessKey"), format!("{SECRET}{number}!"));
        eventually("the bucket config", || {
            let all: String = w.list("secret", "!narthex.dev/role").iter().map(secret_text).collect();
            all.contains(&format!("{SECRET}{number}!")) && all.matches(SECRET).count() == 1
        });
    }

    let fresh = World::new();
    let fresh_server = fresh.serve();
    fresh.apply(recording("anchor", "vector(1)"));
    fresh_server.configure(configuration(&fresh, number));
    eventually("the objects of a fresh install", || {
        let both = (comparable(&w), comparable(&fresh));
        if both.0 == both.1 { Ok(()) } else { Err(format!("{both:#?}")) }
    });
    assert_eq!(volume(), first_volume);
    assert_never_partial(&proxy);
    let public = json!([
        s.log(),
        run.replies,
        s.status(),
        w.list("event", ""),
        w.list("monitoringcluster", ""),
        w.list("controllerrevision", "")
    ]);
    assert_lacks(public, SECRET);
    assert_lacks(s.log(), "panicked");
}
