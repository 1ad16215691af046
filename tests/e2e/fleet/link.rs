//! The network between members and their hub, which a test can cut. Pods reach it too.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{Shutdown, SocketAddr, TcpListener, TcpStream};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::thread;

use crate::support::testbed::NODE_IP;

pub struct Link {
    pub address: SocketAddr,
    state: Arc<Mutex<State>>,
}

#[derive(Default)]
struct State {
    /// None for a proxy, whose clients name theirs.
    target: Option<String>,
    is_cut: bool,
    loses_replies: bool,
    open: Vec<TcpStream>,
    connections: usize,
}

impl Link {
    /// Cut until it is told where it leads.
    pub fn new() -> Self {
        let link = Self::proxy();
        link.cut();
        link
    }

    /// Takes HTTP's CONNECT.
    pub fn proxy() -> Self {
        let listener = TcpListener::bind((NODE_IP, 0)).unwrap();
        let link = Self { address: listener.local_addr().unwrap(), state: Arc::default() };
        let state = Arc::downgrade(&link.state);
        thread::spawn(move || {
            for (client, state) in listener.incoming().flatten().map_while(|client| Some((client, state.upgrade()?))) {
                thread::spawn(move || relay(client, &state));
            }
        });
        link
    }

    pub fn lead_to(&self, target: String) {
        self.state.lock().unwrap().target = Some(target);
        self.mend();
    }

    pub fn cut(&self) {
        let mut state = self.state.lock().unwrap();
        state.is_cut = true;
        state.open.drain(..).for_each(|stream| drop(stream.shutdown(Shutdown::Both)));
    }

    /// New connections finish their TLS handshake and deliver their request, and then hear nothing.
    pub fn lose_replies(&self) {
        self.state.lock().unwrap().loses_replies = true;
    }

    pub fn mend(&self) {
        let mut state = self.state.lock().unwrap();
        (state.is_cut, state.loses_replies) = (false, false);
    }

    pub fn connections(&self) -> usize {
        self.state.lock().unwrap().connections
    }
}

impl Drop for Link {
    fn drop(&mut self) {
        self.cut();
    }
}

fn relay(client: TcpStream, state: &Mutex<State>) -> io::Result<()> {
    let (target, loses_replies) = {
        let mut state = state.lock().unwrap();
        if state.is_cut {
            return Ok(());
        }
        state.connections += 1;
        // Of members that sync every second, only the last connections can still be open.
        let stale = state.open.iter().position(|stream| stream.peer_addr().is_err());
        stale.map(|index| state.open.swap_remove(index));
        state.open.push(client.try_clone()?);
        (state.target.clone(), state.loses_replies)
    };
    let server = TcpStream::connect(target.map_or_else(|| accept_connect(&client), Ok)?)?;
    let [has_heard, has_asked] = [(); 2].map(|()| AtomicBool::new(false));
    thread::scope(|scope| {
        scope.spawn(|| {
            copy(&client, &server, || {
                has_asked.store(has_heard.load(Ordering::SeqCst), Ordering::SeqCst);
                true
            })
        });
        copy(&server, &client, || {
            has_heard.store(true, Ordering::SeqCst);
            !(loses_replies && has_asked.load(Ordering::SeqCst))
        });
    });
    Ok(())
}

fn accept_connect(mut client: &TcpStream) -> io::Result<String> {
    let head: Vec<_> =
        BufReader::new(client).lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
    let target = head.first().and_then(|line| line.strip_prefix("CONNECT ")?.split(' ').next());
    client.write_all(b"HTTP/1.1 200 OK\r\n\r\n")?;
    target.map(String::from).ok_or(io::ErrorKind::InvalidInput.into())
}

fn copy(mut from: &TcpStream, mut to: &TcpStream, passes: impl Fn() -> bool) {
    let mut buffer = [0; 16 << 10];
    let _ = to.set_nodelay(true);
    while let Ok(length @ 1..) = from.read(&mut buffer)
        && (!passes() || to.write_all(&buffer[..length]).is_ok())
    {}
    let _ = [from, to].map(|stream| stream.shutdown(Shutdown::Both));
}
