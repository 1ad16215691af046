//! `scripts/demo`, and the commands that it prints. It runs in the testbed's network and process namespaces, with a
//! state directory of its own, so it never meets a demo that someone has started.

use std::fs::{self, Permissions};
use std::io::{Read, Write};
use std::net::TcpStream;
use std::os::unix::fs::PermissionsExt;
use std::process::Command;

use tempfile::TempDir;

use crate::support::*;

tests! {
    // The demo takes the default ports, and selects every test's monitors.
    the_printed_commands_work_in_order: exclusive,
}

const NAMESPACE: &str = "narthex-demo";
const SEPARATOR: &str = "--- end of a command ---";

/// Stopped on drop.
struct Demo {
    directory: TempDir,
}

impl Demo {
    fn new() -> Self {
        let directory = TempDir::new().unwrap();
        // With --context the demo asks for upstream's image, which the testbed can't pull.
        let image = format!("prometheus={}", testbed::image("prometheus"));
        let script = format!("#!/bin/sh\n[ $1 != serve ] || set -- \"$@\" --image {image}\nexec '{NARTHEX}' \"$@\"\n");
        let binary = directory.path().join("narthex");
        fs::write(&binary, script).unwrap();
        fs::set_permissions(&binary, Permissions::from_mode(0o755)).unwrap();
        Self { directory }
    }

    /// Returns what the demo printed.
    fn start(&self) -> String {
        let context = kube().kubectl(&["config", "current-context"], "").success();
        let mut command = Command::new("scripts/demo");
        command.args(["--context", context.trim()]).env("XDG_STATE_HOME", self.directory.path());
        run_command(command.env("NARTHEX_BIN", self.directory.path().join("narthex")), "").success()
    }

    /// A user's shell, which has none of the project's tools on its PATH.
    fn shell(&self, script: &str) -> Command {
        let mut command = Command::new("bash");
        command.args(["-ec", script]).env_clear().env("PATH", "/usr/bin:/bin");
        command.env("HOME", self.directory.path()).env("XDG_STATE_HOME", self.directory.path());
        command.env("TESTBED_TOOLS", testbed::setting("TESTBED_TOOLS").unwrap());
        command
    }

    /// Runs commands in one shell, each only once, and returns the standard output of each.
    #[track_caller]
    fn run(&self, commands: &[&str]) -> Vec<String> {
        let script = commands.join(&format!("\necho '{SEPARATOR}'\n"));
        run_command(&mut self.shell(&script), "").success().split(SEPARATOR).map(Into::into).collect()
    }
}

impl Drop for Demo {
    fn drop(&mut self) {
        // It may run during a panic, so errors are ignored.
        let _ = self.shell("scripts/demo stop").output();
    }
}

fn labelled<'a>(printed: &'a str, label: &str) -> &'a str {
    printed.lines().find_map(|line| line.strip_prefix(label)).expect(label).trim()
}

fn prometheus_pod() -> Value {
    kube().get("pod", NAMESPACE, "main-prometheus-0")["metadata"]["uid"].take()
}

/// The demo's processes, each of which has the namespace among its arguments.
fn processes() -> String {
    run_command(Command::new("pgrep").args(["--list-full", "--full", NAMESPACE]), "").stdout
}

fn the_printed_commands_work_in_order() {
    let demo = Demo::new();
    let printed = demo.start();
    let commands: Vec<_> = printed.lines().filter_map(|line| line.strip_prefix("  ")).collect();
    let (url, first_pod) = (labelled(&printed, "Prometheus:"), prometheus_pod());
    assert_contains(http("GET", labelled(&printed, "Console:"), &[], "").unwrap().body, "<title>Narthex");

    for (command, output) in commands.iter().zip(demo.run(&commands)) {
        let expected = match command.split(' ').collect::<Vec<_>>()[..] {
            ["export", ..] => continue,
            ["narthex", "status"] | ["grpcurl", ..] => "Installed",
            ["narthex", "configure", ..] => "Applying revision 2",
            ["kubectl", ..] => "pod/main-prometheus-0",
            ["curl", ..] => r#""__name__":"up""#,
            _ => panic!("say here what `{command}` must print"),
        };
        assert_contains(output, expected);
    }
    assert!(commands.last().unwrap().starts_with(&format!("curl '{url}/")), "{commands:?}");
    assert_ne!(prometheus_pod(), first_pod, "the commands no longer restart Prometheus");

    // Nothing comes between this restart and the request.
    let exports = commands.iter().copied().filter(|command| command.starts_with("export "));
    let flags = format!("curl {url}/api/v1/status/flags");
    let again: Vec<_> = exports.chain(["narthex configure --retention 45d --wait", &flags]).collect();
    assert_contains(demo.run(&again).last().unwrap(), r#""storage.tsdb.retention.time":"45d""#);

    // A browser gets what Prometheus itself serves at its root, and nothing of Kubernetes's API.
    let prometheus = Endpoint::service(NAMESPACE, "main-prometheus", 9090);
    let get = |path: &str| http("GET", &format!("{url}{path}"), &[], "").unwrap();
    let root = get("/");
    // The Service learns of the new pod later than the demo does.
    let direct = eventually("the Service", || prometheus.request("GET", "/", &[], ""));
    assert_eq!((root.status, root.header("location")), (302, direct.header("location")));
    assert_eq!(get("/api/v1/namespaces").status, 404);

    // A request during a restart waits for the new pod.
    let deleted = prometheus_pod();
    kube().delete("pod", NAMESPACE, "main-prometheus-0");
    eventually("a new pod", || {
        kube().try_get("pod", NAMESPACE, "main-prometheus-0").filter(|pod| pod["metadata"]["uid"] != deleted)
    });
    assert_eq!(get("/-/ready").status, 200);

    // A browser keeps its connections open.
    let address = url.trim_start_matches("http://");
    let mut open = TcpStream::connect(address).unwrap();
    open.write_all(b"GET /-/ready HTTP/1.1\r\nHost: localhost\r\n\r\n").unwrap();
    open.read_exact(&mut [0]).unwrap();
    assert_contains(processes(), "port-forward");
    assert_contains(&demo.run(&[labelled(&printed, "To stop:")])[0], "The demo has stopped.");
    assert_eq!(processes(), "");
    assert!(TcpStream::connect(address).is_err());
    assert_eq!(kube().try_get("namespace", "", NAMESPACE), None);
}
