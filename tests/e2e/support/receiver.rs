//! An HTTP server that pods can reach, for webhooks, remote write and scrapes.

use std::collections::BTreeMap;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::sync::{Arc, Mutex, Weak};
use std::thread;

use serde_json::Value;

use super::testbed::NODE_IP;

#[derive(Clone, Debug)]
pub struct Received {
    pub method: String,
    pub path: String,
    /// By lower-case name.
    pub headers: BTreeMap<String, String>,
    pub body: Vec<u8>,
}

impl Received {
    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_slice(&self.body).expect("a JSON body")
    }
}

type Log = Mutex<Vec<Received>>;

/// Gives a reply's status and body.
type Answer = dyn Fn(&Received) -> (u16, String) + Send + Sync;

/// Records each request and answers it, until it is dropped. A body needs a Content-Length.
pub struct Receiver {
    pub address: SocketAddr,
    log: Arc<Log>,
}

impl Receiver {
    pub fn start() -> Self {
        Self::answering(|_| (200, String::new()))
    }

    pub fn answering(answer: impl Fn(&Received) -> (u16, String) + Send + Sync + 'static) -> Self {
        let answer: Arc<Answer> = Arc::new(answer);
        let listener = TcpListener::bind((NODE_IP, 0)).unwrap();
        let receiver = Self { address: listener.local_addr().unwrap(), log: Arc::default() };
        let log = Arc::downgrade(&receiver.log);
        thread::spawn(move || {
            for stream in listener.incoming().flatten().take_while(|_| log.strong_count() > 0) {
                let (log, answer) = (log.clone(), answer.clone());
                thread::spawn(move || serve(&stream, &log, &*answer));
            }
        });
        receiver
    }

    pub fn url(&self, path: &str) -> String {
        format!("http://{}{path}", self.address)
    }

    pub fn requests(&self) -> Vec<Received> {
        self.log.lock().unwrap().clone()
    }
}

impl Drop for Receiver {
    fn drop(&mut self) {
        // The listener wakes up, finds its log gone, and ends.
        self.log = Arc::default();
        let _ = TcpStream::connect(self.address);
    }
}

fn serve(mut stream: &TcpStream, log: &Weak<Log>, answer: &Answer) -> io::Result<()> {
    let mut reader = BufReader::new(stream);
    let head: Vec<String> = (&mut reader).lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
    let mut request_line = head.first().map_or("", String::as_str).split(' ').map(str::to_owned);
    let (Some(method), Some(path)) = (request_line.next(), request_line.next()) else { return Ok(()) };
    let fields = head[1..].iter().filter_map(|line| line.split_once(':'));
    let headers: BTreeMap<_, _> = fields.map(|(name, value)| (name.to_lowercase(), value.trim().to_owned())).collect();
    let mut body = vec![0; headers.get("content-length").and_then(|length| length.parse().ok()).unwrap_or(0)];
    reader.read_exact(&mut body)?;
    let request = Received { method, path, headers, body };
    let (status, body) = answer(&request);
    if let Some(log) = log.upgrade() {
        log.lock().unwrap().push(request);
    }
    let kind = if body.ends_with("# EOF\n") { "application/openmetrics-text" } else { "text/plain" };
    let head = format!("Content-Type: {kind}\r\nContent-Length: {}\r\nConnection: close", body.len());
    write!(stream, "HTTP/1.1 {status} Answer\r\n{head}\r\n\r\n{body}")
}
