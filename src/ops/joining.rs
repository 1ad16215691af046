//! The invitation that comes with a change, on the cluster that joins a hub.

use serde_json::json;

use super::edit::Edit;
use crate::fault::Faults;
use crate::model::cluster::ClusterId;
use crate::model::fleet::invitation::{Invitation, TOKEN_KEY};
use crate::model::object::{Object, encode_data};
use crate::model::{Data, kinds, labels, short_hash};
use crate::validate;

/// No Debug: it holds a secret.
#[derive(Clone)]
pub struct Joining(Invitation);

impl Joining {
    /// None for a request without a token.
    pub fn read(token: &str) -> Result<Option<Self>, Faults> {
        let invitation = (!token.is_empty()).then(|| validate::invitation(token.as_bytes())).transpose();
        Ok(invitation.map_err(|why| Faults::one("invitation", why))?.map(Self))
    }

    /// Its name follows from the token, so the same call again changes nothing.
    pub(super) fn secret(&self, id: &ClusterId, uid: &str) -> Object {
        let token = self.0.token();
        let suffix = format!("invitation-{}", short_hash(&token, 12));
        let data = encode_data(&Data::from([(TOKEN_KEY.to_owned(), token.into_bytes())]));
        let body = json!({"type": "Opaque", "immutable": true, "data": data});
        let secret = id.object(uid, kinds::SECRET, labels::ROLE_CREDENTIALS, &suffix, body);
        secret.with_label(labels::ROLE, labels::ROLE_CREDENTIALS)
    }

    pub fn add_to(&self, edit: &mut Edit, id: &ClusterId) {
        edit.set("upstream.tokenSecret", Some(self.secret(id, "").name().into()));
    }
}
