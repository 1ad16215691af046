//! What Grafana needs from the cluster: its password, and users' dashboards.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use parking_lot::Mutex;
use ring::rand::SystemRandom;

use super::Shared;
use super::catalog::{Catalog, Change};
use super::plan::Plan;
use crate::k8s::watch::Event;
use crate::k8s::{Error, Query, Result};
use crate::model::status::Problem;
use crate::model::{kinds, short_hash};
use crate::monitors::{Reference, Source};
use crate::render::Stack;
use crate::render::grafana::user_dashboards::{LABEL, Packer};
use crate::render::grafana::{ADMIN_SECRET, NAME, PASSWORD_KEY};

/// The names of the labelled ConfigMaps, by namespace. Their content is read only for a cluster with Grafana.
#[derive(Default)]
pub struct Dashboards(Mutex<BTreeMap<String, BTreeSet<String>>>);

/// No ConfigMap has this name. A plan holds it in order to hear of dashboards that come and go.
const THE_LIST: &str = "";

fn config_map(namespace: &str, name: &str) -> Reference {
    Reference { source: Source::ConfigMap, namespace: namespace.into(), name: name.into() }
}

impl Dashboards {
    pub fn query(namespace: &str) -> Query {
        Query::within(kinds::CONFIG_MAP, namespace).labels(LABEL).metadata_only()
    }

    pub fn feed(self: &Arc<Self>, namespace: &str, catalog: &Arc<Catalog>) -> impl FnMut(Event) + Send + use<> {
        let (dashboards, namespace, catalog) = (Arc::clone(self), namespace.to_owned(), Arc::clone(catalog));
        let (mut names, mut listing) = (BTreeSet::new(), false);
        move |event| {
            match event {
                Event::Listing => (names, listing) = (BTreeSet::new(), true),
                Event::Put(item) => drop(names.insert(item.name)),
                Event::Remove(item) => drop(names.remove(&item.name)),
                Event::Synced(_) => listing = false,
                Event::Broken | Event::Resumed => return,
            }
            if !listing {
                dashboards.0.lock().insert(namespace.clone(), names.clone());
                catalog.announce(Change::Reference(config_map(&namespace, THE_LIST)));
            }
        }
    }
}

pub async fn gather(shared: &Shared, stack: &Stack<'_>, plan: &mut Plan) -> Result<()> {
    if !stack.spec.grafana.enabled || stack.spec.is_withdrawn() {
        return Ok(());
    }
    plan.inputs.grafana.password = password(shared, stack).await?;
    let namespace = &stack.id.namespace;
    let names = shared.dashboards.0.lock().get(namespace).cloned().unwrap_or_default();
    let mut packer = Packer::default();
    for name in names.iter().map(String::as_str).chain([THE_LIST]) {
        if let Some(data) = shared.references.read(&config_map(namespace, name), &mut plan.held).await? {
            packer.add(name, &data);
        }
    }
    plan.inputs.grafana.dashboards = packer.carriers;
    plan.problems.extend(packer.skipped.into_iter().map(|why| Problem::notice(NAME, "DashboardSkipped", why)));
    Ok(())
}

/// The stored password, which a user may have changed, or a new one. A cached read could undo such a change.
async fn password(shared: &Shared, stack: &Stack<'_>) -> Result<Vec<u8>> {
    let secret = shared.kube.get(&stack.id.child(kinds::SECRET, ADMIN_SECRET)).await?;
    if let Some(stored) = secret.and_then(|secret| secret.data().remove(PASSWORD_KEY)).filter(|text| !text.is_empty()) {
        return Ok(stored);
    }
    let random = ring::rand::generate::<[u8; 32]>(&SystemRandom::new());
    let random = random.map_err(|_| Error::NoAnswer("the system gave no random bytes".into()))?;
    Ok(short_hash(random.expose(), 32).into_bytes())
}
