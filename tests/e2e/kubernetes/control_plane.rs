//! An etcd and an API server of one test's own, on loopback, for what would disturb every other test.

use std::fs;
use std::process::Command;

use tempfile::TempDir;

use crate::support::*;

pub struct ControlPlane {
    namespace: String,
    /// Those of etcd's clients, of etcd's peers and of the API server.
    addresses: [String; 3],
    /// etcd first. They end before their files go.
    processes: Vec<Process>,
    files: TempDir,
}

impl ControlPlane {
    /// Starts one with the world's namespace, and moves the server over to it, as an administrator.
    pub fn start_for(w: &World, s: &Server) -> Self {
        let (addresses, files) = ([(); 3].map(|()| free_address()), TempDir::new().unwrap());
        let mut plane = Self { namespace: w.ns.clone(), addresses, processes: Vec::new(), files };
        let policy =
            "{apiVersion: audit.k8s.io/v1, kind: Policy, omitStages: [RequestReceived], rules: [{level: Metadata}]}";
        fs::write(plane.path("audit.yaml"), yaml(policy).to_string()).unwrap();
        let testbeds = fs::read_to_string(testbed::state().unwrap().join("kubeconfig")).unwrap();
        let kubeconfig = testbeds.replace(&format!("{}:6443", testbed::NODE_IP), &plane.addresses[2]);
        fs::write(plane.path("kubeconfig"), &kubeconfig).unwrap();
        plane.launch();
        plane.kubectl(&["create", "namespace", &w.ns], "").success();
        s.restart_with(|old| *old = yaml(&kubeconfig));
        plane
    }

    fn path(&self, name: &str) -> String {
        self.files.path().join(name).to_str().unwrap().to_owned()
    }

    fn launch(&mut self) {
        let [clients, peers, api] = &self.addresses;
        let (port, files) = (api.rsplit(':').next().unwrap(), self.files.path().display());
        let etcd = format!(
            "etcd --data-dir {files}/etcd --unsafe-no-fsync --listen-client-urls http://{clients} \
             --advertise-client-urls http://{clients} --listen-peer-urls http://{peers}"
        );
        let api_server = format!(
            "kube-apiserver --etcd-servers http://{clients} --bind-address 127.0.0.1 --secure-port {port} \
             --advertise-address {} --service-cluster-ip-range 10.97.0.0/24 \
             --tls-cert-file tls.crt --tls-private-key-file tls.key --token-auth-file tokens.csv \
             --service-account-key-file sa.key --service-account-signing-key-file sa.key \
             --service-account-issuer https://kubernetes.default.svc \
             --audit-policy-file {files}/audit.yaml --audit-log-path {files}/audit.jsonl",
            testbed::NODE_IP
        );
        for line in [etcd, api_server] {
            let words: Vec<_> = line.split_whitespace().collect();
            let mut command = Command::new(words[0]);
            self.processes.push(Process::spawn(command.args(&words[1..]).current_dir(testbed::state().unwrap()), ""));
        }
        eventually("the API server", || {
            self.processes.iter_mut().for_each(|process| assert_eq!(process.exit_code(), None, "{}", process.stderr()));
            self.kubectl(&["get", "--raw", "/readyz"], "").into_result()
        });
    }

    pub fn kubectl(&self, args: &[&str], input: &str) -> Output {
        let mut command = Command::new("kubectl");
        command.args(["--kubeconfig", &self.path("kubeconfig"), "--cache-dir", &self.path("cache")]);
        run_command(command.args(["--namespace", &self.namespace]).args(args), input)
    }

    #[track_caller]
    pub fn apply(&self, object: Value) {
        self.kubectl(&["apply", "--server-side", "--validate=false", "-f", "-"], &object.to_string()).success();
    }

    #[track_caller]
    pub fn get(&self, args: &[&str]) -> Value {
        self.kubectl(&[&["get", "-o", "json"], args].concat(), "").json()
    }

    /// The HTTP status of each request so far whose URI starts like this.
    pub fn answers(&self, prefix: &str) -> Vec<u64> {
        let log = fs::read_to_string(self.path("audit.jsonl")).unwrap();
        let lines = log.lines().filter(|line| line.contains(&format!(r#""requestURI":"{prefix}"#)));
        lines
            .flat_map(serde_json::from_str::<Value>)
            .filter_map(|event| event["responseStatus"]["code"].as_u64())
            .collect()
    }

    pub fn back_up(&mut self) {
        self.processes[0].signal("STOP");
        run_command(Command::new("cp").args(["-r", &self.path("etcd"), &self.path("backup")]), "").success();
        self.processes[0].signal("CONT");
    }

    pub fn restore(&mut self) {
        self.processes.clear();
        fs::remove_dir_all(self.path("etcd")).unwrap();
        fs::rename(self.path("backup"), self.path("etcd")).unwrap();
        self.launch();
    }
}
