//! The hub's members, from a watch and from nothing else, so that no late reply brings a revoked key back.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::{Mutex, RwLock};
use tokio_util::task::AbortOnDropHandle;

use super::seat::Seat;
use crate::k8s::watch::{Listed, WatchEvent, watch};
use crate::k8s::{Query, Reader};
use crate::model::kinds;
use crate::model::object::Object;

/// A broken watch shows no revocation. After this long members are told to wait, and keep their samples.
const TRUSTED_WHILE_BROKEN: Duration = Duration::from_secs(300);

pub type SharedSeat = Arc<Mutex<Seat>>;

pub struct Roster {
    state: Arc<RwLock<State>>,
    _watch: AbortOnDropHandle<()>,
}

#[derive(Default)]
struct State {
    seats: BTreeMap<String, SharedSeat>,
    has_listed: bool,
    broken_since: Option<Instant>,
}

impl Roster {
    pub fn start(reader: Reader, namespace: &str) -> Self {
        let state = Arc::<RwLock<State>>::default();
        let fed = Arc::clone(&state);
        let task = watch(reader, Query::within(kinds::FLEET_MEMBER, namespace), move |event| fed.write().follow(event));
        Self { state, _watch: AbortOnDropHandle::new(tokio::spawn(task)) }
    }

    pub fn is_current(&self) -> bool {
        let state = self.state.read();
        state.has_listed && state.broken_since.is_none_or(|since| since.elapsed() < TRUSTED_WHILE_BROKEN)
    }

    pub fn get(&self, name: &str) -> Option<SharedSeat> {
        self.state.read().seats.get(name).cloned()
    }

    pub fn seats(&self) -> Vec<SharedSeat> {
        self.state.read().seats.values().cloned().collect()
    }
}

impl State {
    fn follow(&mut self, event: WatchEvent) {
        match event {
            WatchEvent::Found(item) | WatchEvent::Put(item) => self.put(&item.object(kinds::FLEET_MEMBER)),
            WatchEvent::Remove(item) => self.seats.remove(&item.name).iter().for_each(|seat| seat.lock().vacate()),
            WatchEvent::Synced(list) => {
                let gone = self.seats.extract_if(.., |name, _| !list.contains_name(name));
                gone.for_each(|(_, seat)| seat.lock().vacate());
                (self.has_listed, self.broken_since) = (list.listed != Listed::KindAbsent, None);
            }
            WatchEvent::Broken => drop(self.broken_since.get_or_insert_with(Instant::now)),
            WatchEvent::Resumed => self.broken_since = None,
        }
    }

    fn put(&mut self, resource: &Object) {
        self.seats.entry(resource.name().to_owned()).or_default().lock().follow(resource);
    }
}
