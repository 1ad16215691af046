//! An HTTP/2 client that can leave replies unread, which no library does on request.

use std::io::{Read, Result, Write};
use std::net::TcpStream;
use std::sync::Arc;
use std::time::Duration;

use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;
use rustls::{ClientConfig, ClientConnection, RootCertStore, StreamOwned};

pub const DATA: u8 = 0;
pub const HEADERS: u8 = 1;
pub const RESET: u8 = 3;
const SETTINGS: u8 = 4;
const WINDOW_UPDATE: u8 = 8;

pub const END_STREAM: u8 = 1;
const ACK: u8 = 1;
pub const END_HEADERS: u8 = 4;

pub const EMPTY_MESSAGE: [u8; 5] = [0; 5];

pub struct Http2<S> {
    socket: S,
    last_stream: u32,
    unsent: Vec<u8>,
}

pub struct Frame {
    pub kind: u8,
    pub flags: u8,
    pub stream: u32,
    pub payload: Vec<u8>,
}

pub fn tcp(address: &str) -> TcpStream {
    let stream = TcpStream::connect(address).unwrap();
    stream.set_nodelay(true).unwrap();
    stream.set_read_timeout(Some(Duration::from_secs(180))).unwrap();
    stream
}

#[expect(deprecated, reason = "ring is the only provider that is built")]
pub fn trusting(ca_file: &str) -> Arc<ClientConfig> {
    let mut roots = RootCertStore::empty();
    roots.add(CertificateDer::from_pem_file(ca_file).unwrap()).unwrap();
    Arc::new(ClientConfig::builder().with_root_certificates(roots).with_no_client_auth())
}

pub fn tls(address: &str, config: &Arc<ClientConfig>) -> StreamOwned<ClientConnection, TcpStream> {
    let connection = ClientConnection::new(Arc::clone(config), "127.0.0.1".try_into().unwrap()).unwrap();
    StreamOwned::new(connection, tcp(address))
}

/// A request's head in HPACK, with nothing compressed.
pub fn head(method: &str, path: &str, more: &[(&str, &str)]) -> Vec<u8> {
    let first = [(":method", method), (":scheme", "http"), (":path", path), (":authority", "127.0.0.1")];
    let text = |text: &str| {
        assert!(text.len() < 127, "a longer text needs a longer prefix");
        [&[text.len() as u8], text.as_bytes()].concat()
    };
    first.iter().chain(more).flat_map(|(name, value)| [vec![0], text(name), text(value)].concat()).collect()
}

impl<S: Read + Write> Http2<S> {
    /// The server may send `window` bytes of each reply.
    pub fn new(socket: S, window: u32) -> Self {
        let mut client = Self { socket, last_stream: 0, unsent: b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n".to_vec() };
        client.queue(SETTINGS, 0, 0, &[&[0, 4][..], &window.to_be_bytes()].concat());
        client.queue(SETTINGS, ACK, 0, &[]);
        client
    }

    pub fn queue(&mut self, kind: u8, flags: u8, stream: u32, payload: &[u8]) {
        let length = (payload.len() as u32).to_be_bytes();
        self.unsent.extend([&length[1..], &[kind, flags], &stream.to_be_bytes(), payload].concat());
    }

    /// Returns the new stream.
    pub fn open(&mut self, flags: u8, head: &[u8]) -> u32 {
        self.last_stream = (self.last_stream + 1) | 1;
        self.queue(HEADERS, flags, self.last_stream, head);
        self.last_stream
    }

    /// A gRPC call with an empty request. As in tonic, the end of the stream has a frame of its own.
    pub fn call(&mut self, path: &str, headers: &[(&str, &str)]) -> u32 {
        let stream = self.open(END_HEADERS, &head("POST", path, headers));
        self.queue(DATA, 0, stream, &EMPTY_MESSAGE);
        self.queue(DATA, END_STREAM, stream, &[]);
        stream
    }

    pub fn allow(&mut self, stream: u32, bytes: u32) {
        self.queue(WINDOW_UPDATE, 0, stream, &bytes.to_be_bytes());
    }

    /// Sends what is queued, and returns the first frame that is `wanted`.
    pub fn until(&mut self, mut wanted: impl FnMut(&Frame) -> bool) -> Result<Frame> {
        self.socket.write_all(&std::mem::take(&mut self.unsent))?;
        self.socket.flush()?;
        loop {
            let mut head = [0; 9];
            self.socket.read_exact(&mut head)?;
            let [high, middle, low, kind, flags, stream @ ..] = head;
            let mut payload = vec![0; u32::from_be_bytes([0, high, middle, low]) as usize];
            self.socket.read_exact(&mut payload)?;
            let frame = Frame { kind, flags, stream: u32::from_be_bytes(stream), payload };
            if wanted(&frame) {
                return Ok(frame);
            }
        }
    }

    /// The next `count` frames of one kind.
    pub fn next(&mut self, count: usize, kind: u8) -> Result<Vec<Frame>> {
        (0..count).map(|_| self.until(|frame| frame.kind == kind)).collect()
    }

    /// Sends what is queued, and waits until the server has begun to read it.
    pub fn settle(&mut self) -> Result<Frame> {
        self.until(|frame| frame.kind == SETTINGS && frame.flags == ACK)
    }
}
