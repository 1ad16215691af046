//! The testbed that the tests run inside: its images, its API server and its optional inputs.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::PathBuf;
use std::process::Command;
use std::sync::OnceLock;
use std::{env, fs};

use super::process::{NARTHEX, run_command};
use super::{eventually, kube};

/// Where pods reach the test process.
pub const NODE_IP: &str = "10.200.0.1";
pub const NODE_NAME: &str = "node-1";
pub const BUSYBOX: &str = "testbed.test/busybox:1";

pub fn setting(name: &str) -> Option<String> {
    env::var(name).ok().filter(|value| !value.is_empty())
}

/// The state directory, when this process runs under `scripts/testbed run`.
pub fn state() -> Option<PathBuf> {
    setting("TESTBED_INSIDE").map(PathBuf::from)
}

pub fn thanos_binary() -> Option<String> {
    setting("THANOS_BIN")
}

pub fn previous_binary() -> String {
    setting("PREVIOUS_BIN").expect("the test lacks the previous marker")
}

pub fn kube_prometheus_dir() -> PathBuf {
    setting("KUBE_PROMETHEUS_DIR").expect("the test lacks the kube_prometheus marker").into()
}

#[track_caller]
fn script(args: &[&str]) -> String {
    run_command(Command::new(concat!(env!("CARGO_MANIFEST_DIR"), "/scripts/testbed")).args(args), "").success()
}

/// `COMPONENT=REF` for every component that can run here.
pub fn images() -> &'static [String] {
    static IMAGES: OnceLock<Vec<String>> = OnceLock::new();
    IMAGES.get_or_init(|| {
        let thanos = thanos_binary().map(|binary| format!("thanos={}", pack_thanos(&binary)));
        script(&["images"]).lines().map(str::to_owned).chain(thanos).collect()
    })
}

/// The image of `prometheus`, `alertmanager`, `node-exporter` or `thanos`.
pub fn image(component: &str) -> String {
    let found = images().iter().find_map(|entry| entry.strip_prefix(component)?.strip_prefix('='));
    found.unwrap_or_else(|| panic!("the testbed has no image of {component}")).to_owned()
}

fn pack_thanos(binary: &str) -> String {
    let output = run_command(Command::new(binary).arg("--version"), "");
    let banner = output.stdout + &output.stderr;
    let version = banner.split_whitespace().nth(2).filter(|word| word.starts_with(|c: char| c.is_ascii_digit()));
    let image = format!("quay.io/thanos/thanos:v{}", version.expect("a version from THANOS_BIN --version"));
    // Upstream's image has the program at /bin/thanos, whatever the file is called here.
    let directory = state().unwrap().join(format!("thanos-{:x}", fingerprint(binary)));
    fs::create_dir_all(&directory).unwrap();
    let link = directory.join("thanos");
    // It fails when an earlier run has made the same link.
    let _ = std::os::unix::fs::symlink(binary, &link);
    script(&["image", &image, "--shell", "--user", "1001", link.to_str().unwrap()]);
    image
}

fn fingerprint(file: &str) -> u64 {
    let mut hasher = DefaultHasher::new();
    (file, fs::metadata(file).unwrap().modified().unwrap()).hash(&mut hasher);
    hasher.finish()
}

/// Packs binaries and busybox into an image on the node. The first binary is the entrypoint.
pub fn pack(image: &str, binaries: &[&str]) -> String {
    script(&[&["image", image, "--shell"], binaries].concat());
    image.to_owned()
}

pub fn minio_image() -> String {
    pack("testbed.test/minio:1", &[&format!("{}/conda/bin/minio", setting("TESTBED_TOOLS").unwrap())])
}

/// The built binary, under a tag of this build's own.
pub fn narthex_image() -> String {
    pack(&format!("testbed.test/narthex:build-{:x}", fingerprint(NARTHEX)), &[NARTHEX])
}

pub fn tag(from: &str, to: &str) {
    script(&["tag", from, to]);
}

/// Returns once the API server answers again. The test must be `exclusive`.
pub fn restart_apiserver() {
    script(&["restart-apiserver"]);
    eventually("the API server", || kube().request("GET", "/version", "application/json", ""));
}
