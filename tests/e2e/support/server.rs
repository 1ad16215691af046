//! `narthex serve`, run as the ServiceAccount that `narthex rbac` prints.

use std::process::Command;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::thread;

use serde_json::{Value, json};

use super::process::{NARTHEX, isolated_command};
use super::{Audit, GrpcError, GrpcStream, Grpcurl, Json, Output, Process, Request, Response, World};
use super::{eventually, free_address, http, kube, report, run_command, testbed};

#[derive(Clone)]
pub struct ServerOptions<'w> {
    world: &'w World,
    binary: String,
    namespaces: Vec<String>,
    args: Vec<String>,
    env: Vec<(String, String)>,
    api_server: Option<String>,
}

impl World {
    /// Starts a server for this namespace, and waits until it is ready.
    #[track_caller]
    pub fn serve(&self) -> Server<'_> {
        self.server().start()
    }

    pub fn server(&self) -> ServerOptions<'_> {
        let namespaces = vec![self.ns.clone()];
        ServerOptions {
            world: self,
            binary: NARTHEX.into(),
            namespaces,
            args: Vec::new(),
            env: Vec::new(),
            api_server: None,
        }
    }
}

impl<'w> ServerOptions<'w> {
    /// Runs another build as the server, with that build's permissions, and as its CLI.
    pub fn binary(mut self, path: &str) -> Self {
        path.clone_into(&mut self.binary);
        self
    }

    /// Serves a further namespace.
    pub fn namespace(mut self, ns: &str) -> Self {
        self.namespaces.push(ns.to_owned());
        self
    }

    /// An `--image` here replaces the testbed's image of that component.
    pub fn args(mut self, args: &[&str]) -> Self {
        self.args.extend(args.iter().map(|&arg| arg.to_owned()));
        self
    }

    pub fn env(mut self, name: &str, value: &str) -> Self {
        self.env.push((name.to_owned(), value.to_owned()));
        self
    }

    /// Reaches Kubernetes through this URL, such as a fault proxy in front of `kube().url()`.
    pub fn api_server(mut self, url: &str) -> Self {
        self.api_server = Some(url.to_owned());
        self
    }

    #[track_caller]
    pub fn start(self) -> Server<'w> {
        let server = self.spawn();
        server.wait_ready();
        server
    }

    /// Starts the server without waiting for it.
    #[track_caller]
    pub fn spawn(self) -> Server<'w> {
        // The name is also that of cluster-wide roles, so it must be unique.
        let account = format!("narthex-{}", self.world.ns);
        let mut rbac = vec!["rbac", "--name", &account];
        rbac.extend(self.namespaces.iter().flat_map(|ns| ["--namespace", ns]));
        self.world.apply(run_command(isolated_command(&self.binary).args(rbac), "").success());

        let (grpc_address, http_address) = (free_address(), free_address());
        let server = Server {
            kubeconfig: self.world.file(&format!("kubeconfig-{grpc_address}").replace(':', "-"), self.config(&account)),
            audit: Audit::from_now(&self.world.ns, &account),
            runs: Mutex::default(),
            options: self,
            grpc_address,
            http_address,
            account,
        };
        server.launch();
        server
    }

    fn config(&self, account: &str) -> Value {
        let server = self.api_server.clone().unwrap_or_else(|| format!("https://{}:6443", testbed::NODE_IP));
        let authority = testbed::state().unwrap().join("ca.crt");
        json!({
            "apiVersion": "v1",
            "kind": "Config",
            "clusters": [{"name": "testbed", "cluster": {"server": server, "certificate-authority": authority}}],
            "users": [{"name": account, "user": {"token": kube().token(&self.world.ns, account)}}],
            "contexts": [{"name": "testbed", "context": {"cluster": "testbed", "user": account}}],
            "current-context": "testbed",
        })
    }
}

/// Killed on drop. The methods about one cluster mean `main` in the world's namespace.
pub struct Server<'w> {
    pub grpc_address: String,
    pub http_address: String,
    /// The name of its ServiceAccount.
    pub account: String,
    pub kubeconfig: String,
    options: ServerOptions<'w>,
    /// One process for each start, the current one last.
    runs: Mutex<Vec<Process>>,
    audit: Audit,
}

impl<'w> Server<'w> {
    fn runs(&self) -> MutexGuard<'_, Vec<Process>> {
        self.runs.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Starts its process, without waiting for it.
    pub fn launch(&self) {
        let ServerOptions { namespaces, args, env, .. } = &self.options;
        let replaced = |image: &str| args.iter().any(|arg| arg.split('=').next() == image.split('=').next());
        let mut command = isolated_command(&self.options.binary);
        command.args(["serve", "--grpc-address", &self.grpc_address, "--http-address", &self.http_address]);
        command.args(namespaces.iter().flat_map(|ns| ["--namespace", ns]));
        command.args(testbed::images().iter().filter(|image| !replaced(image)).flat_map(|image| ["--image", image]));
        command.args(args).env("KUBECONFIG", &self.kubeconfig).envs(env.iter().cloned());
        self.runs().push(Process::spawn(&mut command, ""));
    }

    #[track_caller]
    pub fn wait_ready(&self) {
        eventually("the server's /readyz", || {
            assert_eq!(self.exit_code(), None, "the server ended");
            http("GET", &format!("http://{}/readyz", self.http_address), &[], "")?.into_result()
        });
    }

    pub fn pid(&self) -> u32 {
        self.runs().last().unwrap().id()
    }

    pub fn exit_code(&self) -> Option<i32> {
        self.runs().last_mut().unwrap().exit_code()
    }

    /// SIGKILL.
    pub fn kill(&self) {
        self.runs().last_mut().unwrap().kill();
    }

    #[track_caller]
    pub fn signal(&self, name: &str) {
        self.runs().last_mut().unwrap().signal(name);
    }

    /// Sends SIGTERM, and returns the exit code.
    #[track_caller]
    pub fn terminate(&self) -> i32 {
        self.signal("TERM");
        eventually("the server to end", || self.exit_code())
    }

    /// Terminates the server if it still runs, and starts it on the same addresses.
    #[track_caller]
    pub fn restart(&self) {
        if self.exit_code().is_none() {
            self.terminate();
        }
        self.launch();
        self.wait_ready();
    }

    /// Restarts it with an edit to its kubeconfig.
    #[track_caller]
    pub fn restart_with(&self, edit: impl FnOnce(&mut Value)) {
        let mut kubeconfig = serde_json::from_slice(&std::fs::read(&self.kubeconfig).unwrap()).unwrap();
        edit(&mut kubeconfig);
        std::fs::write(&self.kubeconfig, kubeconfig.to_string()).unwrap();
        self.restart();
    }

    /// Starts another server with the same options and ServiceAccount.
    #[track_caller]
    pub fn replica(&self) -> Server<'w> {
        self.options.clone().start()
    }

    /// Everything that it has written, over all restarts.
    pub fn log(&self) -> String {
        self.runs().iter().flat_map(|run| [run.stdout(), run.stderr()]).collect()
    }

    /// Its ServiceAccount's requests since the first start, without those for Leases.
    pub fn requests(&self) -> Vec<Request> {
        self.audit.requests()
    }

    pub fn writes(&self) -> Vec<Request> {
        self.audit.writes()
    }

    /// A method is `package.Service/Method`, or just `Method` of `narthex.v1.Monitoring`.
    #[track_caller]
    pub fn grpc(&self, method: &str, request: Value) -> Result<Value, GrpcError> {
        Grpcurl::new(&self.grpc_address, &["-plaintext"]).call(method, request)
    }

    #[track_caller]
    pub fn grpc_stream(&self, method: &str, request: Value) -> GrpcStream {
        Grpcurl::new(&self.grpc_address, &["-plaintext"]).stream(method, request)
    }

    /// Runs a client command against this server.
    #[track_caller]
    pub fn cli(&self, args: &[&str]) -> Output {
        run_command(&mut self.cli_command(args), "")
    }

    /// For `run_command` with input, or `Process::spawn`.
    pub fn cli_command(&self, args: &[&str]) -> Command {
        let mut command = isolated_command(&self.options.binary);
        command.args(args).env("NARTHEX_ADDRESS", &self.grpc_address);
        command
    }

    #[track_caller]
    pub fn http(&self, method: &str, path: &str, headers: &[(&str, &str)], body: &str) -> Response {
        http(method, &format!("http://{}{path}", self.http_address), headers, body).unwrap()
    }

    #[track_caller]
    pub fn try_configure(&self, spec: Value) -> Result<Value, GrpcError> {
        self.grpc("ConfigureCluster", json!({"configuration": spec}))
    }

    #[track_caller]
    pub fn configure(&self, spec: Value) -> Value {
        self.try_configure(spec).unwrap()
    }

    /// Configures, and waits until that is installed.
    #[track_caller]
    pub fn install(&self, spec: Value) -> Value {
        self.configure(spec);
        self.wait_installed()
    }

    /// The `status` of GetClusterStatus.
    #[track_caller]
    pub fn status(&self) -> Value {
        self.grpc("GetClusterStatus", json!({})).unwrap()["status"].take()
    }

    /// Waits until GetClusterStatus gives `INSTALL_STATE_{state}`. Each poll starts a grpcurl, so they are few.
    #[track_caller]
    pub fn wait_state(&self, state: &str) -> Value {
        eventually(&format!("the state {state}"), || match self.status() {
            status if status["state"] == format!("INSTALL_STATE_{state}") => Ok(status),
            status => {
                thread::sleep(std::time::Duration::from_millis(500));
                Err(status)
            }
        })
    }

    /// Returns the MonitoringCluster, once its current generation is installed.
    #[track_caller]
    pub fn wait_installed(&self) -> Value {
        self.options.world.wait_installed("main")
    }

    /// Returns the condition. An empty `reason` accepts any.
    #[track_caller]
    pub fn wait_condition(&self, kind: &str, status: &str, reason: &str) -> Value {
        self.options.world.wait_condition("main", kind, status, reason)
    }
}

impl Drop for Server<'_> {
    fn drop(&mut self) {
        if thread::panicking() {
            report::section(&format!("log of the server at {}", self.grpc_address), &self.log(), 60);
        }
    }
}
