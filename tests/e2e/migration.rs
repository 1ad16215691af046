//! `narthex import`, `narthex compare`, and the takeover of an old stack's volumes.

mod old_stack;

use std::path::Path;
use std::process::Command;

use self::old_stack::{ALERTMANAGER, PROMETHEUS};
use crate::support::*;

tests! {
    the_printed_steps_keep_samples_silences_and_alerts_and_lead_back,
    an_import_passes_check_and_prints_no_secret: offline,
    input_that_cannot_be_imported_gives_no_output: offline,
}

const RELEASE: &str = include_str!("../import/release.yaml");

fn import(arguments: &[&str], input: &str) -> Output {
    run_command(narthex_command().args(["import", "-f", "-"]).args(arguments), input)
}

fn an_import_passes_check_and_prints_no_secret() {
    let imported = import(&["--cluster", "next"], RELEASE);
    assert_lacks(&imported, "hunter2");
    let yaml = imported.success();
    assert_eq!((documents(&yaml)[0]["kind"].text(), documents(&yaml)[0].name()), ("MonitoringCluster", "next"));
    assert_contains(run_command(narthex_command().args(["check", "-"]), &yaml).success(), "4 valid, 0 invalid");
    assert_eq!(import(&["--cluster", "next"], &format!("\u{feff}{}", RELEASE.replace('\n', "\r\n"))).success(), yaml);
}

fn input_that_cannot_be_imported_gives_no_output() {
    let second = RELEASE.split("---").next().unwrap().replace("name: obs-prometheus", "name: second");
    for (arguments, input, cause) in [
        (&[][..], String::new(), "no Prometheus"),
        (&[], "a: [".into(), "line 1"),
        (&[], "#".repeat(33 << 20), "32 MiB"),
        (&[], format!("{RELEASE}---\n{second}"), "--prometheus with one of watch/obs-prometheus, watch/second"),
        (&["--cluster", "obs"], RELEASE.into(), "choose another with --cluster"),
        (&["--cluster", "No"], RELEASE.into(), "check --cluster"),
    ] {
        let refused = import(arguments, &input);
        assert_eq!(refused.stdout, "");
        assert_contains(refused.failure(), cause);
    }
    assert_contains(narthex(&["import"]).failure(), "give manifests with -f");
    assert_lacks(narthex(&["compare", "ftp://me:hunter2@a.test"]).failure(), "hunter2");
}

/// Runs the commands that an import has printed.
struct Steps<'a> {
    w: &'a World,
    s: &'a Server<'a>,
    report: String,
    directory: &'a Path,
}

impl Steps<'_> {
    /// `part` 0 is the step itself, and 1 the way back from it.
    fn run(&self, step: u32, part: usize) {
        let text = self.report.split(&format!("\n{step}. ")).nth(1).unwrap().split("\n\n").next().unwrap();
        let commands = text.split("To go back").nth(part).unwrap().lines().filter(|line| line.starts_with("     "));
        for command in commands {
            let account = format!("{}:{}", self.w.ns, self.s.account);
            let command = command.replace(&format!("{}:narthex", self.w.ns), &account);
            let mut shell = Command::new("bash");
            shell.args(["-euo", "pipefail", "-c", &format!("narthex() {{ {NARTHEX} \"$@\"; }}; {command}")]);
            shell.current_dir(self.directory).env("NARTHEX_ADDRESS", &self.s.grpc_address);
            run_command(shell.env("KUBECONFIG", testbed::state().unwrap().join("kubeconfig")), "").success();
            old_stack::operate(self.w);
        }
    }
}

fn oldest_sample(prometheus: &Endpoint) -> f64 {
    eventually("a sample", || prometheus.value("min(min_over_time(timestamp(till_total)[30m:1s]))"))
}

fn the_printed_steps_keep_samples_silences_and_alerts_and_lead_back() {
    let (w, receiver, directory) = (World::new(), Receiver::start(), tempfile::tempdir().unwrap());
    let s = w.serve();
    old_stack::install(&w, &receiver);
    let (old, old_alertmanager) = (w.pod(&format!("{PROMETHEUS}-0"), 9090), w.pod(&format!("{ALERTMANAGER}-0"), 9093));
    let (oldest, silence) = (oldest_sample(&old), old_stack::silence(&old_alertmanager));
    let notified_by = |sender: &str| {
        let bodies = receiver.requests().into_iter().map(|request| request.json());
        let own = bodies.filter(|body| body["externalURL"].text().contains(sender));
        Vec::from_iter(own.map(|body| body["groupLabels"]["alertname"].text().to_owned()))
    };

    let mut command = narthex_command();
    command.args(["import", "-n", &w.ns]).env("KUBECONFIG", testbed::state().unwrap().join("kubeconfig"));
    let imported = run_command(&mut command, "");
    let steps = Steps { w: &w, s: &s, report: imported.stderr.clone(), directory: directory.path() };
    std::fs::write(directory.path().join("narthex.yaml"), imported.success()).unwrap();
    steps.run(1, 0);
    assert_contains(s.cli(&["status"]).success(), "no alerts are sent");

    let compare = || s.cli(&["compare", &format!("http://{}", old.address().unwrap())]);
    assert_contains(eventually("no difference", || compare().into_result()), "rules: 2, firing alerts: 2");
    w.apply(crate::fixtures::recording("newer", "vector(1)"));
    eventually("a difference", || {
        compare().into_result().is_err_and(|it| it.stdout.contains("rule newer of group newer is only in ours"))
    });

    // Switched too early, it waits, and stays quiet.
    s.cli(&["configure", "--set", "takeover.sideBySide=false"]).success();
    s.wait_condition("TakeoverReady", "False", "VolumeInUse");
    consistently("quiet", 6, || {
        notified_by("main-alertmanager").is_empty() && s.status()["state"] != "INSTALL_STATE_INSTALLED"
    });
    assert!(w.try_get("persistentvolumeclaim", "data-main-prometheus-0").is_none());
    s.cli(&["configure", "--set", "takeover.sideBySide=true"]).success();

    steps.run(3, 0);
    assert_eq!(oldest_sample(&w.prometheus()), oldest);
    assert_eq!(crate::alerting::silences(&w)[0]["id"], silence);
    eventually("two notifications", || notified_by("main-alertmanager").len() > 1);
    assert!(notified_by("main-alertmanager").iter().all(|alert| alert == "Alive"));
    let written_by_ours = r#"max(max_over_time(timestamp(up{job="prometheus"})[30m:1s]))"#;
    eventually("a sample of ours", || w.prometheus().value(written_by_ours));

    assert_contains(s.cli(&["uninstall", "--purge"]).failure(), "would delete the volume of the old claim");

    steps.run(3, 1);
    assert_eq!(oldest_sample(&old), oldest);
    assert!(old.value(written_by_ours).unwrap() > oldest);

    steps.run(3, 0);
    steps.run(5, 0);
    s.wait_installed();
    assert_eq!(names(&w.list("persistentvolumeclaim", "")), ["data-main-alertmanager-0", "data-main-prometheus-0"]);
    assert_eq!((oldest_sample(&w.prometheus()), &crate::alerting::silences(&w)[0]["id"]), (oldest, &silence));

    // The first revision runs side by side, with an old stack that is gone by now.
    let running = crate::fixtures::pod_uid(&w, "main-prometheus-0");
    s.cli(&["rollback", "1"]).success();
    s.wait_condition("Stalled", "True", "NoWayBack");
    assert_eq!(crate::fixtures::pod_uid(&w, "main-prometheus-0"), running);
}
