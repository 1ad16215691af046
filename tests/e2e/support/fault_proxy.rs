//! A loopback proxy in front of the real API server, which fails the requests that a test picks.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::{Arc, Mutex, Weak};
use std::thread;

use serde_json::json;

use super::kube;

#[derive(Clone, Copy, Debug)]
pub enum Fault {
    /// Answers with this HTTP status, without forwarding.
    Status(u16),
    /// Answers 429 with this `Retry-After`.
    Throttled(u32),
    /// Answers 404 in plain text, as a proxy without a route does.
    NoRoute,
    /// Neither forwards nor answers.
    Silence,
    /// Forwards, and closes the connection in place of the reply.
    LostReply,
    /// Starts a watch, and ends it with 410.
    Expired,
}

/// Takes a request's first line, such as `GET /api/v1/pods?watch=true HTTP/1.1`.
type Rule = Box<dyn FnMut(&str) -> Option<Fault> + Send>;

struct State {
    rule: Rule,
    open: Vec<Weak<TcpStream>>,
    writes: Vec<(String, Vec<u8>)>,
}

pub struct FaultProxy {
    pub url: String,
    state: Arc<Mutex<State>>,
}

impl FaultProxy {
    pub fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let state = Arc::new(Mutex::new(State { rule: Box::new(|_| None), open: Vec::new(), writes: Vec::new() }));
        let shared = Arc::downgrade(&state);
        thread::spawn(move || {
            for (client, state) in listener.incoming().flatten().map_while(|client| Some((client, shared.upgrade()?))) {
                thread::spawn(move || relay(Arc::new(client), &state));
            }
        });
        Self { url, state }
    }

    pub fn fail(&self, rule: impl FnMut(&str) -> Option<Fault> + Send + 'static) {
        self.state.lock().unwrap().rule = Box::new(rule);
    }

    pub fn heal(&self) {
        self.fail(|_| None);
    }

    /// The first line and body of every request but the GETs, whatever became of it.
    pub fn writes(&self) -> Vec<(String, Vec<u8>)> {
        self.state.lock().unwrap().writes.clone()
    }

    /// Closes every open connection, and so every watch.
    pub fn cut(&self) {
        for connection in self.state.lock().unwrap().open.drain(..).filter_map(|connection| connection.upgrade()) {
            let _ = connection.shutdown(Shutdown::Both);
        }
    }
}

/// One request for each connection, so that replies need no parsing.
fn relay(client: Arc<TcpStream>, state: &Mutex<State>) -> io::Result<()> {
    client.set_nodelay(true)?;
    let mut reader = BufReader::new(&*client);
    let head: Vec<String> = reader.by_ref().lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
    let length = head.iter().find_map(|line| line.to_lowercase().strip_prefix("content-length: ")?.parse().ok());
    let mut body = vec![0; length.unwrap_or(0)];
    reader.read_exact(&mut body)?;
    let Some(first) = head.first() else { return Ok(()) };
    let fault = {
        let mut state = state.lock().unwrap();
        state.open.retain(|connection| connection.strong_count() > 0);
        state.open.push(Arc::downgrade(&client));
        state.writes.extend((!first.starts_with("GET ")).then(|| (first.clone(), body.clone())));
        (state.rule)(first)
    };
    let status = |code: u16| json!({"kind": "Status", "code": code, "reason": "Injected", "message": format!("injected {code}")});
    let reply = |code: u16, headers: &str, body: String| {
        write!(
            &*client,
            "HTTP/1.1 {code} Injected\r\n{headers}connection: close\r\ncontent-length: {}\r\n\r\n{body}",
            body.len()
        )
    };
    match fault {
        Some(Fault::Status(code)) => return reply(code, "", status(code).to_string()),
        Some(Fault::Throttled(seconds)) => {
            return reply(429, &format!("retry-after: {seconds}\r\n"), status(429).to_string());
        }
        Some(Fault::NoRoute) => return reply(404, "", "404 page not found".into()),
        Some(Fault::Expired) => {
            return reply(200, "", format!("{}\n", json!({"type": "ERROR", "object": status(410)})));
        }
        Some(Fault::Silence) => return io::copy(&mut reader, &mut io::sink()).map(drop),
        Some(Fault::LostReply) | None => {}
    }
    let mut upstream = TcpStream::connect(kube().url().trim_start_matches("http://"))?;
    upstream.set_nodelay(true)?;
    upstream.write_all(&[format!("{}\r\nconnection: close\r\n\r\n", head.join("\r\n")).into_bytes(), body].concat())?;
    match fault {
        Some(_) => upstream.read(&mut [0]).map(drop),
        None => io::copy(&mut upstream, &mut &*client).map(drop),
    }
}
