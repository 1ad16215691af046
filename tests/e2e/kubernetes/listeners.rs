//! Small servers on loopback: HTTPS for webhooks and issuers, and forward proxies.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{Ipv4Addr, Shutdown, SocketAddr, TcpListener, TcpStream};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::{ServerConfig, ServerConnection, StreamOwned};

use crate::certificates::Pair;
use crate::support::*;

/// Serves each connection on a thread of its own, for as long as the process lives.
fn listen(serve: impl Fn(TcpStream) -> io::Result<()> + Send + Sync + 'static) -> SocketAddr {
    let (listener, serve) = (TcpListener::bind("127.0.0.1:0").unwrap(), Arc::new(serve));
    let address = listener.local_addr().unwrap();
    thread::spawn(move || {
        for client in listener.incoming().flatten() {
            let serve = Arc::clone(&serve);
            thread::spawn(move || serve(client));
        }
    });
    address
}

fn read_head(reader: impl BufRead) -> Vec<String> {
    reader.lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect()
}

pub struct Https {
    pub url: String,
    /// In base64, as kubeconfigs and webhook configurations take it.
    pub ca: String,
}

impl Https {
    /// `answer` takes the server's URL and a request's body, and gives the status and the body of the reply.
    pub fn start(w: &World, answer: impl Fn(&str, &str) -> (u16, Value) + Send + Sync + 'static) -> Self {
        let ca = Pair::authority(w, "listener-ca");
        let pair = Pair::new(w, "listener", "/CN=listener", "IP:127.0.0.1", Some(&ca));
        let chain = vec![CertificateDer::from_pem_file(&pair.certificate).unwrap()];
        let key = PrivateKeyDer::from_pem_file(&pair.key).unwrap();
        #[expect(deprecated, reason = "the only provider that is built")]
        let builder = ServerConfig::builder_with_provider(Arc::new(rustls::crypto::ring::default_provider()));
        let builder = builder.with_safe_default_protocol_versions().unwrap();
        let config = Arc::new(builder.with_no_client_auth().with_single_cert(chain, key).unwrap());
        let address = listen(move |client| {
            let url = format!("https://{}", client.local_addr()?);
            let connection = ServerConnection::new(Arc::clone(&config)).unwrap();
            let mut stream = BufReader::new(StreamOwned::new(connection, client));
            let head = read_head(&mut stream);
            let length =
                head.iter().find_map(|line| line.to_lowercase().strip_prefix("content-length: ")?.parse().ok());
            let mut body = String::new();
            stream.by_ref().take(length.unwrap_or(0)).read_to_string(&mut body)?;
            let (code, reply) = answer(&url, &body);
            let reply = reply.to_string();
            let headers =
                format!("content-type: application/json\r\nconnection: close\r\ncontent-length: {}", reply.len());
            stream.get_mut().write_all(format!("HTTP/1.1 {code} Done\r\n{headers}\r\n\r\n{reply}").as_bytes())
        });
        Self { url: format!("https://{address}"), ca: STANDARD.encode(&ca.pem()[0]) }
    }
}

/// Speaks HTTP's CONNECT and SOCKS5, demands a password, and leads only to the testbed's API server.
pub struct ForwardProxy {
    pub address: SocketAddr,
    tunnels: Arc<AtomicUsize>,
}

impl ForwardProxy {
    const USER: &str = "me";
    const PASSWORD: &str = "hunter2@home";

    pub fn start() -> Self {
        let tunnels = Arc::new(AtomicUsize::new(0));
        let count = Arc::clone(&tunnels);
        let address = listen(move |client| {
            let mut first = [0];
            client.peek(&mut first)?;
            let target = if first == [5] { Self::greet_socks(&client)? } else { Self::greet_http(&client)? };
            let Some(target) = target.filter(|target| *target == format!("{}:6443", testbed::NODE_IP)) else {
                return Ok(());
            };
            count.fetch_add(1, Ordering::Relaxed);
            let server = TcpStream::connect(target)?;
            let pump = |mut from: &TcpStream, mut to: &TcpStream| {
                let _ = io::copy(&mut from, &mut to);
                to.shutdown(Shutdown::Both)
            };
            thread::scope(|scope| {
                scope.spawn(|| pump(&client, &server));
                pump(&server, &client)
            })
        });
        Self { address, tunnels }
    }

    pub fn url(&self, scheme: &str) -> String {
        format!("{scheme}://{}:{}@{}", Self::USER, Self::PASSWORD.replace('@', "%40"), self.address)
    }

    /// How many tunnels it has opened since it was last asked.
    pub fn take_count(&self) -> usize {
        self.tunnels.swap(0, Ordering::Relaxed)
    }

    /// Returns the target, if the password is right.
    fn greet_http(mut client: &TcpStream) -> io::Result<Option<String>> {
        let head = read_head(BufReader::new(client));
        let login = STANDARD.encode(format!("{}:{}", Self::USER, Self::PASSWORD));
        let is_known = head.contains(&format!("Proxy-Authorization: Basic {login}"));
        client.write_all(format!("HTTP/1.1 {} Done\r\n\r\n", if is_known { 200 } else { 407 }).as_bytes())?;
        Ok(head.first().filter(|_| is_known).and_then(|line| line.split(' ').nth(1)).map(str::to_owned))
    }

    fn greet_socks(mut client: &TcpStream) -> io::Result<Option<String>> {
        let read = move |length: u8| {
            let (mut bytes, mut client) = (vec![0; length.into()], client);
            client.read_exact(&mut bytes).map(|()| bytes)
        };
        let _methods = read(read(2)?[1])?;
        client.write_all(&[5, 2])?;
        let (user, password) = (read(read(2)?[1])?, read(read(1)?[0])?);
        let is_known = user == Self::USER.as_bytes() && password == Self::PASSWORD.as_bytes();
        client.write_all(&[1, u8::from(!is_known)])?;
        let [5, 1, 0, 1, a, b, c, d, high, low] = read(10)?[..] else { return Ok(None) };
        client.write_all(&[5, 0, 0, 1, 0, 0, 0, 0, 0, 0])?;
        Ok(is_known.then(|| format!("{}:{}", Ipv4Addr::new(a, b, c, d), u16::from_be_bytes([high, low]))))
    }
}
