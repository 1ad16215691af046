//! Read, change, compare, write. After a conflict the whole of it starts again from the caller's request.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::time::Duration;

use backon::{ExponentialBuilder, Retryable};
use k8s_openapi::jiff::Timestamp;
use serde_json::{Value, json};
use tracing::{info, warn};

use super::edit::Edit;
use super::expected::Expected;
use super::joining::Joining;
use super::secrets::{RequestedSecrets, Resolved, new_secret};
use super::{CREDENTIALS_SECRET, Effects, Error, Ops, Result, Stored, shown};
use crate::fault::Faults;
use crate::k8s::{self, Propagation, Query};
use crate::model::cluster::ClusterId;
use crate::model::credentials::{Credentials, MASK, SECRET_FIELDS, key_of, take_inline};
use crate::model::diff::{self, FieldChange};
use crate::model::object::{Key, Object, text};
use crate::model::spec::Spec;
use crate::model::{kinds, labels, revision};
use crate::plan::volumes;
use crate::validate;

/// How long a call may wait for its turn and retry.
const PATIENCE: Duration = Duration::from_secs(20);

#[derive(Clone)]
pub struct Change {
    pub id: ClusterId,
    pub edit: Edit,
    /// An invitation to store. The edit names its Secret.
    pub joining: Option<Joining>,
    pub expected: Expected,
    pub dry_run: bool,
    /// Of a dry run's effects, only the warnings and the data loss are wanted.
    pub warnings_only: bool,
    pub caller: String,
    /// The edit is an earlier revision.
    pub restoring: bool,
    /// The caller's rights. Each attempt checks the one that it needs.
    pub may_create: bool,
    pub may_update: bool,
}

pub struct Outcome {
    pub revision: i64,
    pub changes: Vec<FieldChange>,
    /// Only after a dry run.
    pub effects: Option<Effects>,
}

impl Change {
    pub fn new(id: ClusterId, edit: Edit, caller: &str) -> Self {
        Self {
            id,
            edit,
            joining: None,
            expected: Expected::default(),
            dry_run: false,
            warnings_only: false,
            caller: caller.to_owned(),
            restoring: false,
            may_create: true,
            may_update: true,
        }
    }
}

impl Ops {
    pub async fn configure(&self, change: &Change) -> Result<Outcome> {
        let hash = BuildHasherDefault::<DefaultHasher>::default().hash_one(&change.id);
        let turn = tokio::time::timeout(PATIENCE, self.turns[hash as usize % self.turns.len()].lock());
        let late = |_| k8s::Error::NoAnswer("earlier changes are still waiting for it".into());
        let _turn = if change.dry_run { None } else { Some(turn.await.map_err(late)?) };
        let delays = ExponentialBuilder::new()
            .with_min_delay(Duration::from_millis(5))
            .with_max_delay(Duration::from_millis(200))
            .with_jitter()
            .without_max_times()
            .with_total_delay(Some(PATIENCE));
        (|| self.attempt(change)).retry(delays).when(Error::is_worth_retrying).await
    }

    async fn attempt(&self, change: &Change) -> Result<Outcome> {
        let id = &change.id;
        let stored = self.stored(id).await?;
        let stored = stored.as_ref();
        let (verb, allowed) =
            if stored.is_some() { ("update", change.may_update) } else { ("create", change.may_create) };
        if !allowed {
            return Err(Error::Denied(format!("{} may not {verb} cluster {id}", change.caller)));
        }
        let revision = stored.map_or(0, |stored| stored.resource.generation());
        change.expected.check(id, stored.map(|stored| &stored.resource))?;
        let (mut spec, resolved) = self.edited(change, stored).await?;
        self.require_open(id, stored).await?;
        self.refuse_shrink(id, &spec, stored).await?;
        let owner = self.gateway_defaults(id, &mut spec).await?;
        let credentials = resolved.credentials.clone().unwrap_or_default();
        let changes = changes(id, stored, &spec, &credentials);
        let unchanged = stored.is_some_and(|stored| {
            let is_owned = owner.as_ref().is_none_or(|owner| stored.resource.is_owned_by(text(&owner["uid"])));
            is_owned && !resolved.is_new && validate::read(stored.resource.spec()).is_ok_and(|stored| stored == spec)
        });
        if change.dry_run {
            let effects =
                if unchanged { Effects::default() } else { self.effects(change, stored, &spec, resolved).await? };
            return Ok(Outcome { revision, changes, effects: Some(effects) });
        }
        if let Some(joining) = &change.joining {
            // Also when the spec stays, for a Secret that has been deleted. The controller adopts or collects it.
            self.kube.create_if_absent(&joining.secret(id, stored.map_or("", |stored| stored.resource.uid()))).await?;
        }
        if unchanged {
            return Err(Error::NoChanges);
        }
        let written = self.write(change, stored, spec, resolved.is_new.then_some(&credentials), owner).await?;
        let fields: Vec<_> = changes.iter().map(|change| &change.path).collect();
        info!(cluster = %id, caller = change.caller, revision = written.generation(), ?fields, "configured");
        if let Err(error) = self.record_revision(&written).await {
            warn!(%error, "recording the revision is left to the controller");
        }
        Ok(Outcome { revision: written.generation(), changes, effects: None })
    }

    /// Here too, so that history has every revision while no controller runs.
    async fn record_revision(&self, resource: &Object) -> Result<()> {
        if let Some(created) = self.kube.create_if_absent(&revision::object(resource, Timestamp::now())).await? {
            self.mirror.store.record(created);
        }
        Ok(())
    }

    async fn edited(&self, change: &Change, stored: Option<&Stored>) -> Result<(Spec, Resolved)> {
        let carried = change.edit.carried();
        let drops_secret = change.edit.paths().any(|path| path == CREDENTIALS_SECRET)
            && text(&carried["storage"]["credentialsSecret"]).is_empty();
        let mut configuration = stored.map_or(Value::Null, |stored| stored.resource.json["spec"].clone());
        if let Some(stored) = stored
            && !drops_secret
        {
            stored.credentials.mask_into(&mut configuration);
        }
        change.edit.apply(&mut configuration);
        let requested = RequestedSecrets {
            carried: &carried,
            inline: take_inline(&mut configuration),
            restoring: change.restoring,
        };
        let mut faults = validate::parse(&configuration, &self.mirror.environment).err().unwrap_or_default();
        let Ok(mut spec) = validate::read(&configuration) else { return Err(faults.into()) };
        faults.extend(validate::stricter(&spec, &self.mirror.environment));
        let resolved = self.resolve(&change.id, &mut spec.storage, requested, stored).await;
        match &resolved {
            Ok(Resolved { credentials: Some(credentials), .. }) => {
                faults.extend(validate::credentials(&spec.storage, credentials))
            }
            Err(Error::Invalid(more)) => faults.extend(more.clone()),
            _ => {}
        }
        faults.or(())?;
        Ok((spec, resolved?))
    }

    /// A change to a cluster that is being deleted would vanish with it.
    async fn require_open(&self, id: &ClusterId, stored: Option<&Stored>) -> Result<()> {
        let uninstalling = match stored {
            Some(stored) => stored.resource.is_terminating(),
            None => {
                let namespace = self.kube.get(&Key::new(kinds::NAMESPACE, "", &id.namespace)).await?;
                if namespace.is_none_or(|namespace| namespace.is_terminating()) {
                    return Err(Error::Precondition(format!(
                        "namespace {} doesn't exist or is being deleted. Create it first",
                        id.namespace
                    )));
                }
                !self.pods(id).await?.is_empty()
            }
        };
        if uninstalling {
            return Err(Error::Precondition(format!(
                "cluster {id} is being uninstalled. Try again when it is NotInstalled"
            )));
        }
        Ok(())
    }

    async fn refuse_shrink(&self, id: &ClusterId, spec: &Spec, stored: Option<&Stored>) -> Result<()> {
        let before = stored.map_or(0, |stored| stored.spec.storage.volume_bytes());
        let wanted = spec.storage.volume_bytes();
        if wanted >= before {
            return Ok(());
        }
        let claims = self.kube.list(&Query::within(kinds::CLAIM, &id.namespace).labels(id.selector())).await?;
        volumes::shrink_fault(before, wanted, &claims)
            .map_or(Ok(()), |fault| Err(Faults::one("storage.volumeSize", fault).into()))
    }

    /// Gives Grafana its default hostname, and returns the owner reference to the Gateway, if one applies.
    async fn gateway_defaults(&self, id: &ClusterId, spec: &mut Spec) -> Result<Option<Value>> {
        let Some(name) = &self.gateway else { return Ok(None) };
        if *id != self.default_cluster() {
            return Ok(None);
        }
        let key = Key::new(kinds::GATEWAY, &id.namespace, name);
        let gateway = self.kube.get(&key).await?.filter(|gateway| !gateway.is_terminating());
        let gateway = gateway.ok_or_else(|| {
            Error::Precondition(format!("{key} doesn't exist. Create it, or start the server without --gateway"))
        })?;
        let hostname = crate::model::spec::bare_hostname(text(&gateway.spec()["hostname"]));
        if spec.grafana.enabled && spec.grafana.hostname.is_empty() && !hostname.is_empty() {
            spec.grafana.hostname = format!("grafana.{hostname}");
            crate::syntax::names::dns_subdomain(&spec.grafana.hostname).map_err(|fault| {
                Error::Precondition(format!(
                    "the hostname of {key} can't give Grafana's: {fault}. Correct it, or set grafana.hostname"
                ))
            })?;
        }
        Ok(Some(json!({
            "apiVersion": kinds::GATEWAY.api_version,
            "kind": kinds::GATEWAY.name,
            "name": name,
            "uid": gateway.uid(),
        })))
    }

    /// The credentials are written first, so that the resource never points at nothing.
    async fn write(
        &self,
        change: &Change,
        stored: Option<&Stored>,
        mut spec: Spec,
        new: Option<&Credentials>,
        owner: Option<Value>,
    ) -> Result<Object> {
        let mut resource =
            stored.map_or_else(|| Object::new(&change.id.key(), json!({})), |stored| stored.resource.clone());
        let mut secret = None;
        if let Some(credentials) = new {
            let created = self.kube.create(&new_secret(&change.id, resource.uid(), credentials)?).await?;
            spec.storage.credentials_secret = created.name().to_owned();
            secret = Some(created);
        }
        if let Some(owner) = owner {
            let others = resource
                .owners()
                .iter()
                .filter(|other| (&other["kind"], &other["apiVersion"]) != (&owner["kind"], &owner["apiVersion"]));
            resource.json["metadata"]["ownerReferences"] = others.chain([&owner]).cloned().collect();
        }
        let generation = resource.generation() + i64::from(resource.json["spec"] != json!(spec));
        resource.json["spec"] = json!(spec);
        let resource = resource
            .with_annotation(labels::CHANGED_AT, &Timestamp::now().to_string())
            .with_annotation(labels::CHANGED_BY, &change.caller)
            .with_annotation(labels::CHANGED_GENERATION, &generation.to_string());
        let written =
            if stored.is_some() { self.kube.replace(&resource).await } else { self.kube.create(&resource).await };
        // The controller adopts or collects a Secret that these leave behind.
        let tidied = match (&written, secret) {
            (Ok(written), Some(secret)) if stored.is_none() => {
                let patch = json!({"metadata": {"ownerReferences": [change.id.owner_reference(written.uid())]}});
                self.kube.merge(&secret.key(), &patch).await.map(drop)
            }
            // After a timeout or a 5xx the resource may point at it after all.
            (Err(error), Some(secret)) if error.code().is_some_and(|code| code < 500) => {
                self.kube.delete(&secret, Propagation::Background).await.map(drop)
            }
            _ => Ok(()),
        };
        tidied.unwrap_or_else(|error| warn!(%error, "a credentials Secret is left to the controller"));
        Ok(written?)
    }
}

fn changes(id: &ClusterId, stored: Option<&Stored>, spec: &Spec, credentials: &Credentials) -> Vec<FieldChange> {
    let before =
        stored.map_or_else(|| json!(Spec::default()), |stored| shown(id, json!(stored.spec), &stored.credentials));
    let mut changes = diff::changes(&before, &shown(id, json!(spec), credentials));
    for field in SECRET_FIELDS {
        let values =
            stored.and_then(|stored| stored.credentials.get(key_of(field))).zip(credentials.get(key_of(field)));
        if values.is_some_and(|(old, new)| old != new) {
            changes.push(FieldChange { path: field.to_owned(), before: MASK.into(), after: MASK.into() });
        }
    }
    changes
}
