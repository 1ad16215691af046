//! Random calls under random faults. `NARTHEX_SEED` picks the run, and `NARTHEX_FAULT_STEPS` makes it longer.

mod comparison;

use std::collections::BTreeMap;
use std::thread;
use std::time::Duration;

use fastrand::Rng;

use crate::fixtures::*;
use crate::support::*;

tests! {
    the_last_acknowledged_configuration_outlasts_faults: exclusive,
    a_stalled_watch_does_not_cost_a_reinstall_its_credentials,
    a_stalled_watch_is_reported_and_costs_no_volume,
}

const SECRET: &str = "chaos-secret-";
/// After this many steps the faults stop, and everything is checked.
const ROUND: u64 = 60;

/// A configuration, by the steps that made it and its secret.
#[derive(Clone, Copy, Debug, PartialEq)]
struct Version {
    number: u64,
    secret: u64,
}

struct Run<'w> {
    w: &'w World,
    s: &'w Server<'w>,
    proxy: &'w FaultProxy,
    rng: Rng,
    /// The last acknowledged configuration, and every later one whose call got no clear answer. None is uninstalled.
    possible: Vec<Option<Version>>,
    /// The number that each rule's expression holds, and the path of the ServiceMonitor of the same name.
    rules: BTreeMap<String, u64>,
    /// The volume of each claim that has been seen bound.
    volumes: BTreeMap<String, Value>,
    replies: String,
}

fn setting(name: &str, default: u64) -> u64 {
    testbed::setting(name).map_or(default, |value| value.parse().unwrap())
}

fn secret(step: u64) -> String {
    format!("{SECRET}{step}!")
}

impl Version {
    fn new(number: u64) -> Self {
        Self { number, secret: number }
    }

    fn has_bucket(self) -> bool {
        !self.number.is_multiple_of(3)
    }

    fn configuration(self, w: &World) -> Value {
        let Self { number, .. } = self;
        let mut storage = json!({});
        if self.has_bucket() {
            storage = s3(&secret(self.secret));
            storage["s3"]["accessKeyID"] = json!(format!("key-{number}"));
        }
        let more = json!({
            "mode": if number % 4 == 1 { "HighlyAvailable" } else { "AllInOne" },
            "storage": storage,
            "prometheus": {"externalLabels": {"number": number.to_string()}},
            "grafana": {"enabled": number % 5 == 2},
            "alerting": {"enabled": number % 7 == 3},
        });
        quiet(w, more)
    }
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
    fn call(&mut self, method: &str, request: Value, outcomes: Vec<Option<Version>>) {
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
            Ok(_) => self.possible = outcomes,
            Err("FAILED_PRECONDITION" | "NOT_FOUND" | "ABORTED") => {}
            Err("INVALID_ARGUMENT") => panic!("{}", self.replies),
            Err(_) => self.possible.extend(outcomes),
        }
        kill_after.inspect(|_| s.restart());
    }

    fn step(&mut self, number: u64) {
        let rule = format!("r{}", self.rng.u32(..4));
        let rotate = |version: &Option<Version>| {
            version.filter(|version| version.has_bucket()).map(|version| Version { secret: number, ..version })
        };
        let rotated: Vec<_> = self.possible.iter().map(rotate).collect();
        match self.rng.u32(..20) {
            0..4 if !rotated.contains(&None) => {
                let rotation = json!({"storage": {"s3": {"secretAccessKey": secret(number)}}});
                self.call("ConfigureCluster", json!({"configuration": rotation}), rotated);
            }
            0..10 => {
                let version = Version::new(number);
                let request = json!({"configuration": version.configuration(self.w), "replace": true});
                self.call("ConfigureCluster", request, vec![Some(version)]);
            }
            10 => self.call("UninstallCluster", json!({}), vec![None]),
            11..13 => self.proxy.cut(),
            13..15 if self.rules.remove(&rule).is_some() => {
                self.w.delete("prometheusrule", &rule);
                self.w.delete("servicemonitor", &rule);
            }
            _ => {
                apply_rule_and_monitor(self.w, &rule, number);
                self.rules.insert(rule, number);
            }
        }
        thread::sleep(Duration::from_millis(self.rng.u64(..800)));
    }

    /// The configuration that is stored once an uninstall, if there was one, has been followed by an install.
    fn conclude(&mut self, spare: Version) -> Version {
        let standing = self.w.try_get("monitoringcluster", "main");
        let stored = standing.filter(|cluster| cluster["metadata"]["deletionTimestamp"].is_null()).map(|cluster| {
            let number = cluster["spec"]["prometheus"]["externalLabels"]["number"].text().parse().unwrap();
            let mut version = Version::new(number);
            if version.has_bucket() {
                let key = stored_secret(self.w, "secretAccessKey");
                version.secret = key.trim_start_matches(SECRET).trim_end_matches('!').parse().unwrap();
            }
            version
        });
        assert!(self.possible.contains(&stored), "{stored:?} is stored, and only {:?} may be", self.possible);
        let version = stored.unwrap_or_else(|| {
            self.s.wait_state("NOT_INSTALLED");
            self.s.configure(spare.configuration(self.w));
            spare
        });
        self.possible = vec![Some(version)];
        version
    }

    fn assert_like_a_fresh_install(&self, version: Version) {
        let fresh = World::new();
        apply_anchors(&fresh);
        self.rules.iter().for_each(|(rule, number)| apply_rule_and_monitor(&fresh, rule, *number));
        let server = fresh.serve();
        server.configure(version.configuration(&fresh));
        // Without a Thanos image, a cluster with a bucket never gets ready.
        if !version.has_bucket() {
            self.s.wait_installed();
            server.wait_installed();
        }
        eventually(&format!("the objects of a fresh install of {version:?}"), || comparison::same(self.w, &fresh));
        // The comparison has seen only that the two agree.
        let secrets: String = self.w.list("secret", "!narthex.dev/role").iter().map(secret_text).collect();
        assert_eq!(secrets.contains(&secret(version.secret)), version.has_bucket());
        let config = secret_text(&self.w.get("secret", "main-prometheus-config-01"));
        for number in self.rules.values() {
            assert_contains(&config, &format!("vector({number})"));
            assert_contains(&config, &format!("/edit/{number}/metrics"));
        }
    }

    fn assert_volumes_stayed(&mut self) {
        let claims = self.w.list("persistentvolumeclaim", "");
        let bound = claims.iter().map(|claim| (claim.name().to_owned(), claim["spec"]["volumeName"].clone()));
        let bound: BTreeMap<_, _> = bound.filter(|(_, volume)| volume.is_string()).collect();
        assert!(!bound.is_empty());
        self.volumes.iter().for_each(|(claim, volume)| assert_eq!(bound.get(claim), Some(volume), "{claim}"));
        self.volumes = bound;
    }

    fn assert_no_secret_shown(&self) {
        let objects = ["event", "monitoringcluster", "controllerrevision"].map(|kind| self.w.list(kind, ""));
        assert_lacks(json!([self.s.log(), self.replies, self.s.status(), objects]), SECRET);
    }
}

fn apply_anchors(w: &World) {
    w.apply(service_monitor("anchor", "nothing", json!({})));
    w.apply(recording("anchor", "vector(424242)"));
}

fn apply_rule_and_monitor(w: &World, name: &str, number: u64) {
    w.apply(recording(name, &format!("vector({number})")));
    w.apply(service_monitor(name, "nothing", json!({"path": format!("/edit/{number}/metrics")})));
}

pub fn secret_text(secret: &Value) -> String {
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
    let (seed, steps) = (setting("NARTHEX_SEED", 1), setting("NARTHEX_FAULT_STEPS", ROUND));
    let (w, proxy) = (World::new(), FaultProxy::start());
    let s = w.server().api_server(&proxy.url).env("RUST_LOG", "narthex=debug").start();
    apply_anchors(&w);
    s.install(Version::new(0).configuration(&w));
    let mut run = Run {
        w: &w,
        s: &s,
        proxy: &proxy,
        rng: Rng::with_seed(seed),
        possible: vec![Some(Version::new(0))],
        rules: BTreeMap::new(),
        volumes: BTreeMap::new(),
        replies: String::new(),
    };
    run.assert_volumes_stayed();
    for start in (0..steps).step_by(ROUND as usize) {
        proxy.fail(random_faults(run.rng.fork()));
        let (end, restart) = (steps.min(start + ROUND), start + run.rng.u64(1..=ROUND));
        for number in start + 1..=end {
            if number == restart {
                testbed::restart_apiserver();
            }
            run.step(number);
        }
        proxy.heal();
        let version = run.conclude(Version::new(steps + end + 1));
        run.assert_like_a_fresh_install(version);
        run.assert_volumes_stayed();
        run.assert_no_secret_shown();
        assert_never_partial(&proxy);
        assert_lacks(s.log(), "panicked");
        println!("seed {seed}: all is well after step {end}, at {version:?}");
    }
}

fn stall_watches_of(plural: &str, proxy: &FaultProxy) {
    let collection = format!("/{plural}?");
    proxy.fail(move |line| (line.starts_with("GET ") && line.contains(&collection)).then_some(Fault::Status(500)));
    proxy.cut();
}

fn a_stalled_watch_does_not_cost_a_reinstall_its_credentials() {
    let (w, proxy) = (World::new(), FaultProxy::start());
    let s = w.server().api_server(&proxy.url).start();
    s.configure(suspended(s3("first")));
    s.wait_condition("Ready", "False", "Suspended");
    assert_settles(&s, 0);
    // From here on the controller sees the first resource, and the Secrets as they are.
    stall_watches_of("monitoringclusters", &proxy);
    s.grpc("UninstallCluster", json!({})).unwrap();
    w.wait_gone("monitoringcluster", "main");
    s.configure(suspended(s3("second")));
    let cluster = w.get("monitoringcluster", "main");
    consistently("the Secret to belong to the new resource", 8, || {
        let secret = w.try_get("secret", cluster["spec"]["storage"]["credentialsSecret"].text());
        secret.is_some_and(|secret| secret["metadata"]["ownerReferences"][0]["uid"] == cluster["metadata"]["uid"])
    });
    assert_eq!(stored_secret(&w, "secretAccessKey"), "second");
}

fn a_stalled_watch_is_reported_and_costs_no_volume() {
    let (w, proxy) = (World::new(), FaultProxy::start());
    let s = w.server().api_server(&proxy.url).start();
    // The controller knows the claim only as it made it: unbound.
    stall_watches_of("persistentvolumeclaims", &proxy);
    s.install(quiet(&w, json!({})));
    assert_contains(s.wait_condition("WatchesReady", "False", "WatchFailing"), "changes to persistentvolumeclaims");
    let claim =
        || w.try_get("persistentvolumeclaim", "data-main-prometheus-0").map(|mut claim| claim["metadata"].take());
    let before = claim();
    s.configure(json!({"storage": {"volumeSize": "20Gi"}}));
    consistently("the claim to stay", 5, || claim() == before);
    proxy.heal();
    s.wait_condition("Stalled", "True", "CannotGrow");
    w.wait("monitoringcluster", "main", |cluster| cluster.condition("WatchesReady").is_null());
    assert_eq!(claim(), before);
}
