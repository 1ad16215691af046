//! Listing revisions, and going back to one.

use std::cmp::Reverse;

use k8s_openapi::jiff::Timestamp;
use serde_json::{Value, json};

use super::configure::{Change, Outcome};
use super::edit::Edit;
use super::expected::Expected;
use super::{Error, Ops, Result};
use crate::k8s::Query;
use crate::model::cluster::ClusterId;
use crate::model::credentials::take_inline;
use crate::model::object::Object;
use crate::model::revision::{KEPT, Revision};
use crate::model::{diff, kinds, labels};
use crate::validate;

pub struct Difference {
    /// Zero for the defaults.
    pub from: i64,
    pub to: i64,
    pub changes: Vec<diff::FieldChange>,
}

impl Ops {
    /// The kept revisions, newest first, each with the fields that it changed.
    pub async fn history(&self, id: &ClusterId) -> Result<Vec<(Revision, Vec<String>)>> {
        let resource = self.resource(id).await?.ok_or_else(|| Error::not_installed(id))?;
        let revisions = self.revisions(id, &resource).await?;
        let describe = |(index, revision): (usize, &Revision)| {
            let before = revisions.get(index + 1).map_or(&Value::Null, |before| &before.spec);
            (
                revision.clone(),
                diff::changes(&filled(before), &filled(&revision.spec)).into_iter().map(|change| change.path).collect(),
            )
        };
        Ok(revisions.iter().enumerate().take(KEPT).map(describe).collect())
    }

    /// By default `to` is the current revision, and `from` the one before `to`. Returns them with the changes.
    pub async fn diff_revisions(&self, id: &ClusterId, from: Option<i64>, to: Option<i64>) -> Result<Difference> {
        let resource = self.resource(id).await?.ok_or_else(|| Error::not_installed(id))?;
        let revisions = self.revisions(id, &resource).await?;
        let find = |number: i64| {
            revisions.iter().find(|revision| revision.number == number).ok_or_else(|| {
                let kept: Vec<_> = revisions.iter().map(|revision| revision.number).collect();
                Error::NotFound(format!("cluster {id} has no revision {number}; it has {kept:?}"))
            })
        };
        let to = find(to.unwrap_or(resource.generation()))?;
        let from =
            from.map(find).transpose()?.or_else(|| revisions.iter().find(|revision| revision.number < to.number));
        let changes = diff::changes(&filled(from.map_or(&Value::Null, |from| &from.spec)), &filled(&to.spec));
        Ok(Difference { from: from.map_or(0, |from| from.number), to: to.number, changes })
    }

    /// Restores revision `to`, or the one before the current. Also returns the cluster's uid.
    pub async fn rollback(
        &self,
        id: &ClusterId,
        to: Option<i64>,
        expected: Expected,
        dry_run: bool,
        caller: &str,
    ) -> Result<(Outcome, String)> {
        let resource = self.resource(id).await?.ok_or_else(|| Error::not_installed(id))?;
        let revisions = self.revisions(id, &resource).await?;
        let target = revisions
            .iter()
            .find(|revision| to.map_or(revision.number < resource.generation(), |to| revision.number == to));
        let target = target.ok_or_else(|| {
            let kept: Vec<_> = revisions.iter().map(|revision| revision.number).collect();
            Error::NotFound(format!("cluster {id} has no such revision to go back to; it has {kept:?}"))
        })?;
        // "The one before" means another revision once someone else has made a change.
        let revision = expected.revision.or(to.is_none().then(|| resource.generation()));
        let change = Change {
            expected: Expected { revision, ..expected },
            dry_run,
            restoring: true,
            may_create: false,
            ..Change::new(id.clone(), Edit::replace(&target.spec), caller)
        };
        Ok((self.configure(&change).await?, resource.uid().to_owned()))
    }

    /// Newest first, beginning with the resource itself.
    pub(super) async fn revisions(&self, id: &ClusterId, resource: &Object) -> Result<Vec<Revision>> {
        let query =
            Query::within(kinds::CONTROLLER_REVISION, &id.namespace).labels(id.role_selector(labels::ROLE_HISTORY));
        let stored = self.kube.list(&query).await?;
        let own = stored.iter().filter(|revision| revision.is_owned_by(resource.uid()));
        let mut revisions: Vec<_> =
            own.map(Revision::stored_in).chain([Revision::of(resource, Timestamp::now())]).collect();
        revisions.retain(|revision| revision.number <= resource.generation());
        revisions.sort_by_key(|revision| Reverse(revision.number));
        revisions.dedup_by_key(|revision| revision.number);
        Ok(revisions)
    }
}

/// With defaults filled in, the API's first edit of a terse resource doesn't seem to change them all.
fn filled(spec: &Value) -> Value {
    let mut filled = validate::read(spec).map_or_else(|_| spec.clone(), |spec| json!(spec));
    // Only a resource that bypassed its schema can hold a secret.
    take_inline(&mut filled);
    filled
}
