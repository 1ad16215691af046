//! An intake as a process, in front of a store that the test writes, and a member that the test plays.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicU16, Ordering};

use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;
use rustls::{ClientConfig, ClientConnection, RootCertStore, StreamOwned};

use super::hub::{secret_of, wait_member};
use super::outage::now;
use crate::certificates::Pair;
use crate::support::*;

pub struct Intake<'w> {
    pub server: Server<'w>,
    pub store: Receiver,
    /// What the store answers.
    pub status: Arc<AtomicU16>,
    pub process: Running,
    ca: Pair,
}

pub struct Running {
    process: Process,
    address: String,
    probes: String,
    ca: String,
}

/// One connection, which stays open.
pub struct Wire {
    stream: BufReader<StreamOwned<ClientConnection, TcpStream>>,
    pub key: String,
}

impl Running {
    fn start(w: &World, address: String, ca: &Pair, store: &Receiver, kubeconfig: &Path) -> Self {
        let (own, probes) = (Pair::new(w, "intake", "/CN=intake", "IP:127.0.0.1", Some(ca)), free_address());
        let mut command = narthex_command();
        command.args(["intake", "-n", &w.ns, "--address", &address, "--metrics-address", &probes]);
        command.args(["--tls-cert", &own.certificate, "--tls-key", &own.key, "--ca", &ca.certificate]);
        command.args(["--store-url", &store.url("/api/v1/receive")]);
        let process = Process::spawn(command.env("KUBECONFIG", kubeconfig), "");
        let running = Self { process, address, probes, ca: ca.certificate.clone() };
        eventually("the intake", || running.probe("healthz"));
        running
    }

    fn probe(&self, path: &str) -> Result<String, String> {
        http("GET", &format!("http://{}/{path}", self.probes), &[], "")?.into_result()
    }

    pub fn metrics(&self) -> String {
        self.probe("metrics").unwrap()
    }

    pub fn log(&self) -> String {
        self.process.stderr()
    }

    pub fn connect(&self, key: &str) -> Wire {
        let mut roots = RootCertStore::empty();
        roots.add(CertificateDer::from_pem_file(&self.ca).unwrap()).unwrap();
        #[expect(deprecated, reason = "ring is the one provider that is built")]
        let config = ClientConfig::builder().with_root_certificates(roots).with_no_client_auth();
        let tls = ClientConnection::new(config.into(), "127.0.0.1".try_into().unwrap()).unwrap();
        let socket = TcpStream::connect(&self.address).unwrap();
        socket.set_nodelay(true).unwrap();
        Wire { stream: BufReader::new(StreamOwned::new(tls, socket)), key: key.to_owned() }
    }
}

impl<'w> Intake<'w> {
    pub fn start(w: &'w World) -> Self {
        let (ca, address) = (Pair::authority(w, "ca"), free_address());
        let url = format!("https://{address}");
        let server = w.server().args(&["--intake-url", &url, "--intake-ca", &ca.certificate]).start();
        w.apply_cluster("main", json!({"suspend": true, "hub": {"enabled": true}}));
        let status = Arc::new(AtomicU16::new(200));
        let answer = Arc::clone(&status);
        let store = Receiver::answering(move |_| (answer.load(Ordering::SeqCst), "too old sample\n".into()));
        let process = Running::start(w, address, &ca, &store, &testbed::state().unwrap().join("kubeconfig"));
        eventually("its watches", || process.probe("readyz"));
        Self { server, store, status, process, ca }
    }

    /// Another process, whose API server never answers.
    pub fn without_kubernetes(&self, w: &World) -> Running {
        let kubeconfig = std::fs::read_to_string(&self.server.kubeconfig).unwrap();
        let kubeconfig = w.file("nowhere", kubeconfig.replace(&format!("{}:6443", testbed::NODE_IP), "127.0.0.1:9"));
        Running::start(w, free_address(), &self.ca, &self.store, Path::new(&kubeconfig))
    }

    /// Invites a member, and joins as it.
    pub fn member(&self, name: &str) -> Wire {
        let token = self.server.cli(&["members", "invite", name]).success();
        let key = format!("{name}.{}", free_address());
        let digest = ring::digest::digest(&ring::digest::SHA256, key.as_bytes());
        let hash: String = digest.as_ref().iter().map(|byte| format!("{byte:02x}")).collect();
        let mut wire = self.process.connect(&format!("{name}.{}", secret_of(&token)));
        assert_eq!(wire.call("/v1/join", json!({"keyHash": hash, "clusterUid": "uid"})).0, 200);
        wire.key = key;
        assert_eq!(wire.call("/v1/sync", json!({"clusterUid": "uid"})).0, 200);
        wire
    }

    #[track_caller]
    pub fn wait_member(&self, name: &str, state: &str) -> Value {
        wait_member(|args| self.server.cli(args), name, state)
    }
}

impl Wire {
    /// The head alone, which announces a body of this length.
    pub fn begin(&mut self, line: &str, more_headers: &str, length: usize) {
        let head =
            format!("Host: hub\r\nAuthorization: Bearer {}\r\nContent-Length: {length}\r\n{more_headers}", self.key);
        self.send(format!("{line} HTTP/1.1\r\n{head}\r\n").as_bytes());
    }

    pub fn send(&mut self, bytes: &[u8]) {
        self.stream.get_mut().write_all(bytes).unwrap();
    }

    /// The status, and the body if it is JSON.
    pub fn reply(&mut self) -> (u16, Value) {
        let head: Vec<_> = (&mut self.stream).lines().map(Result::unwrap).take_while(|line| !line.is_empty()).collect();
        let length = head.iter().find_map(|line| line.strip_prefix("content-length: ")?.parse().ok());
        let mut body = vec![0; length.unwrap_or(0)];
        self.stream.read_exact(&mut body).unwrap();
        (head[0][9..12].parse().unwrap(), serde_json::from_slice(&body).unwrap_or_default())
    }

    pub fn request(&mut self, line: &str, more_headers: &str, body: &[u8]) -> (u16, Value) {
        self.begin(line, more_headers, body.len());
        self.send(body);
        self.reply()
    }

    pub fn call(&mut self, path: &str, body: Value) -> (u16, Value) {
        self.request(&format!("POST {path}"), "", body.to_string().as_bytes())
    }

    /// The status, and the reason of a refusal.
    pub fn write(&mut self, body: &[u8]) -> String {
        let (status, reply) = self.request("POST /api/v1/write", "", body);
        format!("{status} {}", reply["reason"].text()).trim().to_owned()
    }
}

pub fn field(number: u8, content: &[u8]) -> Vec<u8> {
    let mut bytes = vec![number << 3 | 2];
    prost::encode_length_delimiter(content.len(), &mut bytes).unwrap();
    [bytes, content.to_vec()].concat()
}

pub fn compressed(bytes: &[u8]) -> Vec<u8> {
    snap::raw::Encoder::new().compress_vec(bytes).unwrap()
}

/// A request with one sample for each item, whose words are the values of its labels `cluster`.
pub fn series(clusters: &[&str]) -> Vec<u8> {
    let label = |name: &str, value: &str| field(1, &[field(1, name.as_bytes()), field(2, value.as_bytes())].concat());
    let mut sample = vec![0x10];
    prost::encoding::encode_varint(now() * 1000, &mut sample);
    let one = |names: &&str| {
        let labels: Vec<_> = names.split_whitespace().flat_map(|name| label("cluster", name)).collect();
        field(1, &[label("__name__", "up"), labels, field(2, &sample)].concat())
    };
    compressed(&Vec::from_iter(clusters.iter().flat_map(one)))
}
