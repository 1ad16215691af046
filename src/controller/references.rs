//! The Secrets and ConfigMaps that something refers to. Only those are read and kept; the rest cost a glance at
//! their metadata.

use std::cell::RefCell;
use std::collections::HashMap;
use std::sync::{Arc, Weak};

use parking_lot::Mutex;

use super::catalog::{Catalog, CatalogChange};
use crate::k8s::watch::WatchEvent;
use crate::k8s::{Kube, Result};
use crate::model::object::Key;
use crate::model::{Data, kinds};
use crate::monitors::{self, Lookup, Reference, ReferenceKind};

/// Keeps one reference cached and watched for as long as it is held.
pub struct Slot {
    pub reference: Reference,
    state: Mutex<SlotState>,
}

#[derive(Default)]
struct SlotState {
    /// Counts changes, so that a read that was overtaken by one is not kept.
    epoch: u64,
    known: bool,
    data: Option<Arc<Data>>,
}

pub struct References {
    kube: Kube,
    catalog: Arc<Catalog>,
    slots: Mutex<HashMap<Reference, Weak<Slot>>>,
}

/// The references that one piece of work has used.
#[derive(Default)]
pub struct ReferenceGuards(Vec<Arc<Slot>>);

impl ReferenceGuards {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn contains(&self, reference: &Reference) -> bool {
        self.0.iter().any(|slot| slot.reference == *reference)
    }
}

/// Answers a compile from what has been read, and notes what else it asks for.
#[derive(Default)]
struct Recorder {
    known: HashMap<Reference, Option<Arc<Data>>>,
    wanted: RefCell<Vec<Reference>>,
}

impl monitors::Resolver for Recorder {
    fn get(&self, reference: &Reference) -> Lookup {
        match self.known.get(reference) {
            Some(Some(data)) => Lookup::Found(Arc::clone(data)),
            Some(None) => Lookup::Missing,
            None => {
                self.wanted.borrow_mut().push(reference.clone());
                Lookup::Missing
            }
        }
    }
}

impl References {
    pub fn new(kube: Kube, catalog: Arc<Catalog>) -> Self {
        Self { kube, catalog, slots: Mutex::default() }
    }

    /// A Secret's data, or None when it doesn't exist. Its changes are announced while `held` lives.
    pub async fn secret(&self, namespace: &str, name: &str, held: &mut ReferenceGuards) -> Result<Option<Arc<Data>>> {
        self.read(&Reference { kind: ReferenceKind::Secret, namespace: namespace.into(), name: name.into() }, held)
            .await
    }

    pub async fn read(&self, reference: &Reference, held: &mut ReferenceGuards) -> Result<Option<Arc<Data>>> {
        let slot = self.slot(reference);
        if !held.contains(reference) {
            held.0.push(Arc::clone(&slot));
        }
        let epoch = match &*slot.state.lock() {
            state if state.known => return Ok(state.data.clone()),
            state => state.epoch,
        };
        let kind = if reference.kind == ReferenceKind::Secret { kinds::SECRET } else { kinds::CONFIG_MAP };
        let found = self.kube.get(&Key::new(kind, &reference.namespace, &reference.name)).await?;
        let data = found.map(|object| Arc::new(object.data()));
        let mut state = slot.state.lock();
        if state.epoch == epoch {
            *state = SlotState { epoch, known: true, data: data.clone() };
        }
        Ok(data)
    }

    /// Runs a pure `compile` until it has had every reference that it asks for.
    pub async fn resolve<T>(
        &self,
        held: &mut ReferenceGuards,
        compile: impl Fn(&dyn monitors::Resolver) -> T,
    ) -> Result<T> {
        let mut recorder = Recorder::default();
        loop {
            let result = compile(&recorder);
            let wanted = recorder.wanted.take();
            if wanted.is_empty() {
                return Ok(result);
            }
            for reference in wanted {
                let data = self.read(&reference, held).await?;
                recorder.known.insert(reference, data);
            }
        }
    }

    fn slot(&self, reference: &Reference) -> Arc<Slot> {
        let mut slots = self.slots.lock();
        if let Some(slot) = slots.get(reference).and_then(Weak::upgrade) {
            return slot;
        }
        if slots.len() == slots.capacity() {
            slots.retain(|_, slot| slot.strong_count() > 0);
        }
        let slot = Arc::new(Slot { reference: reference.clone(), state: Mutex::default() });
        slots.insert(reference.clone(), Arc::downgrade(&slot));
        slot
    }

    fn invalidate(&self, slot: &Slot) {
        let mut state = slot.state.lock();
        *state = SlotState { epoch: state.epoch + 1, ..SlotState::default() };
        self.catalog.announce(CatalogChange::Reference(slot.reference.clone()));
    }

    /// The handler for a metadata watch of all Secrets or all ConfigMaps.
    pub fn feed(self: &Arc<Self>, source: ReferenceKind) -> impl FnMut(WatchEvent) + Send + use<> {
        let references = Arc::clone(self);
        move |event| match event {
            WatchEvent::Put(item) | WatchEvent::Remove(item) => {
                let reference = Reference { kind: source, namespace: item.namespace, name: item.name };
                let slot = references.slots.lock().get(&reference).and_then(Weak::upgrade);
                slot.inspect(|slot| references.invalidate(slot));
            }
            // A deletion during a relist has no event.
            WatchEvent::Synced(_) => {
                let slots: Vec<_> = references.slots.lock().values().filter_map(Weak::upgrade).collect();
                slots.iter().filter(|slot| slot.reference.kind == source).for_each(|slot| references.invalidate(slot));
            }
            _ => {}
        }
    }
}
