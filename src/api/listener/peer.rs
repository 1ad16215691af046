//! One connection: its calls, and its account in the ledger.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Weak};
use std::time::Instant;

use parking_lot::Mutex;
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;

use super::buffers::Buffers;
use super::ledger::{Id, Ledger, Port};

pub struct Peer {
    /// Ends the connection at once.
    pub cut: CancellationToken,
    ledger: Arc<Mutex<Ledger>>,
    id: Id,
    buffers: Mutex<Buffers>,
    /// Each call holds a receiver until its reply is gone.
    open: watch::Sender<()>,
    started: AtomicUsize,
    /// Each request's body holds a weak reference.
    bodies: Arc<()>,
}

/// Memory that counts against a connection until this is dropped.
pub struct Charge {
    peer: Arc<Peer>,
    bytes: usize,
}

impl Peer {
    pub fn new(ledger: Arc<Mutex<Ledger>>, port: Port) -> Arc<Self> {
        let cut = CancellationToken::new();
        let id = ledger.lock().open(port, cut.clone(), Instant::now());
        Arc::new(Self {
            cut,
            ledger,
            id,
            buffers: Mutex::default(),
            open: watch::Sender::default(),
            started: AtomicUsize::default(),
            bodies: Arc::default(),
        })
    }

    pub fn close(&self) {
        self.ledger.lock().close(self.id);
    }

    pub fn trust(&self) {
        self.ledger.lock().trust(self.id, Instant::now());
    }

    pub fn charge(self: &Arc<Self>, bytes: usize) -> Charge {
        self.add(bytes);
        Charge { peer: Arc::clone(self), bytes }
    }

    /// Counts memory for as long as the connection lasts.
    pub fn add(&self, bytes: usize) {
        if bytes > 0 {
            self.ledger.lock().add(self.id, bytes, Instant::now());
        }
    }

    pub fn read(&self, bytes: usize) {
        self.add(self.buffers.lock().read(bytes, Arc::weak_count(&self.bodies)));
    }

    pub fn wrote(&self) {
        self.buffers.lock().wrote(self.open.receiver_count(), Arc::weak_count(&self.bodies));
    }

    /// The call is open until the result is dropped.
    pub fn open_call(&self) -> watch::Receiver<()> {
        self.started.fetch_add(1, Ordering::Relaxed);
        self.add(self.buffers.lock().call());
        self.open.subscribe()
    }

    /// The body is open until the result is dropped.
    pub fn open_body(&self) -> Weak<()> {
        Arc::downgrade(&self.bodies)
    }

    pub fn has_called(&self) -> bool {
        self.started.load(Ordering::Relaxed) > 0
    }

    /// Returns once a whole `spell` has passed without a call.
    pub async fn quiet_during<F: Future>(&self, spell: impl Fn() -> F) {
        loop {
            self.open.closed().await;
            let before = self.started.load(Ordering::Relaxed);
            spell().await;
            if self.started.load(Ordering::Relaxed) == before {
                return;
            }
        }
    }
}

impl Drop for Charge {
    fn drop(&mut self) {
        self.peer.ledger.lock().remove(self.peer.id, self.bytes);
    }
}
