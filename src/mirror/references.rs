//! The Secrets and ConfigMaps that something refers to. Only those are read and kept; the rest cost a glance at
//! their metadata.

use std::cell::RefCell;
use std::collections::HashMap;
use std::sync::{Arc, Weak};

use parking_lot::Mutex;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use super::monitors::{Catalog, CatalogChange};
use crate::k8s::watch::WatchEvent;
use crate::k8s::{Reader, Result};
use crate::model::Data;
use crate::model::object::Key;
use crate::monitors::{self, Lookup, Reference, ReferenceKind};

/// Larger references share `ROOM_FOR_LARGE` bytes. One that finds no room is read again each time.
const SMALL: usize = 16 << 10;
const ROOM_FOR_LARGE: usize = 32 << 20;

/// Keeps one reference cached and watched for as long as it is held.
struct Cached {
    reference: Reference,
    state: Mutex<CachedState>,
}

#[derive(Default)]
struct CachedState {
    /// Counts changes, so that a read that was overtaken by one is not kept.
    epoch: u64,
    known: bool,
    data: Option<Arc<Data>>,
    _room: Option<OwnedSemaphorePermit>,
}

pub struct References {
    reader: Reader,
    catalog: Arc<Catalog>,
    cache: Mutex<HashMap<Reference, Weak<Cached>>>,
    room: Arc<Semaphore>,
}

/// The references that one piece of work has used. They stay cached and watched while this lives.
#[derive(Default)]
pub struct ReferenceGuards(Vec<Arc<Cached>>);

impl ReferenceGuards {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn contains(&self, reference: &Reference) -> bool {
        self.0.iter().any(|cached| cached.reference == *reference)
    }
}

/// Answers a compile from what has been read, and notes what else it asks for.
#[derive(Default)]
struct Recorder {
    known: HashMap<Reference, Lookup>,
    wanted: RefCell<Vec<Reference>>,
}

impl monitors::Resolver for Recorder {
    fn get(&self, reference: &Reference) -> Lookup {
        self.known.get(reference).cloned().unwrap_or_else(|| {
            self.wanted.borrow_mut().push(reference.clone());
            Lookup::Missing
        })
    }
}

impl References {
    pub(super) fn new(reader: Reader, catalog: Arc<Catalog>) -> Self {
        Self { reader, catalog, cache: Mutex::default(), room: Arc::new(Semaphore::new(ROOM_FOR_LARGE)) }
    }

    /// A Secret's data, or None when it doesn't exist. Its changes are announced while `guards` lives.
    pub async fn secret(&self, namespace: &str, name: &str, guards: &mut ReferenceGuards) -> Result<Option<Arc<Data>>> {
        self.read(&Reference { kind: ReferenceKind::Secret, namespace: namespace.into(), name: name.into() }, guards)
            .await
    }

    pub async fn read(&self, reference: &Reference, guards: &mut ReferenceGuards) -> Result<Option<Arc<Data>>> {
        let cached = self.cached(reference);
        if !guards.contains(reference) {
            guards.0.push(Arc::clone(&cached));
        }
        let epoch = match &*cached.state.lock() {
            state if state.known => return Ok(state.data.clone()),
            state => state.epoch,
        };
        let found =
            self.reader.get(&Key::new(reference.kind.api_kind(), &reference.namespace, &reference.name)).await?;
        let data = found.map(|object| Arc::new(object.data()));
        let mut state = cached.state.lock();
        if state.epoch == epoch
            && let Ok(room) = Arc::clone(&self.room).try_acquire_many_owned(room_for(data.as_deref()))
        {
            *state = CachedState { epoch, known: true, data: data.clone(), _room: Some(room) };
        }
        Ok(data)
    }

    /// Runs a pure `compile` until it has had every reference that it asks for.
    pub async fn resolve<T>(
        &self,
        guards: &mut ReferenceGuards,
        compile: impl Fn(&dyn monitors::Resolver) -> T,
    ) -> Result<T> {
        let (mut recorder, mut bytes) = (Recorder::default(), 0);
        loop {
            let result = compile(&recorder);
            let wanted = recorder.wanted.take();
            if wanted.is_empty() {
                return Ok(result);
            }
            for reference in wanted {
                let found = self.read(&reference, guards).await?.map_or(Lookup::Missing, Lookup::Found);
                bytes += found.size();
                recorder.known.insert(reference, found);
                if bytes > monitors::MAX_REFERENCED_BYTES {
                    // The compile asks for the rest again only if it may have them.
                    break;
                }
            }
        }
    }

    fn cached(&self, reference: &Reference) -> Arc<Cached> {
        let mut cache = self.cache.lock();
        if let Some(cached) = cache.get(reference).and_then(Weak::upgrade) {
            return cached;
        }
        if cache.len() == cache.capacity() {
            cache.retain(|_, cached| cached.strong_count() > 0);
        }
        let cached = Arc::new(Cached { reference: reference.clone(), state: Mutex::default() });
        cache.insert(reference.clone(), Arc::downgrade(&cached));
        cached
    }

    fn invalidate(&self, cached: &Cached) {
        let mut state = cached.state.lock();
        *state = CachedState { epoch: state.epoch + 1, ..CachedState::default() };
        self.catalog.announce(CatalogChange::Reference(cached.reference.clone()));
    }

    /// The handler for a metadata watch of all Secrets or all ConfigMaps.
    pub(super) fn feed(self: &Arc<Self>, kind: ReferenceKind) -> impl FnMut(WatchEvent) + Send + use<> {
        let references = Arc::clone(self);
        move |event| match event {
            WatchEvent::Found(item) | WatchEvent::Put(item) | WatchEvent::Remove(item) => {
                let reference = Reference { kind, namespace: item.namespace, name: item.name };
                let cached = references.cache.lock().get(&reference).and_then(Weak::upgrade);
                if let Some(cached) = cached {
                    references.invalidate(&cached);
                }
            }
            // What was read during the list may have been deleted since, with no event.
            WatchEvent::Synced(_) => {
                let all: Vec<_> = references.cache.lock().values().filter_map(Weak::upgrade).collect();
                for cached in all.iter().filter(|cached| cached.reference.kind == kind) {
                    references.invalidate(cached);
                }
            }
            WatchEvent::Broken | WatchEvent::Resumed => {}
        }
    }
}

fn room_for(data: Option<&Data>) -> u32 {
    let size: usize = data.into_iter().flatten().map(|(key, value)| key.len() + value.len()).sum();
    if size > SMALL { u32::try_from(size).unwrap_or(u32::MAX) } else { 0 }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn large_references_cant_crowd_out_a_token() {
        let room = |size| room_for(Some(&[(String::new(), vec![0; size])].into()));
        assert_eq!([room_for(None), room(SMALL), room(1 << 20)], [0, 0, 1 << 20]);
    }
}
