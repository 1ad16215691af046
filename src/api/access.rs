//! Who is calling, and what they may do. Kubernetes answers both.

mod cache;
mod reviews;

use std::collections::BTreeMap;
use std::sync::Arc;

use http::header::AUTHORIZATION;
use http::request::Parts;
use k8s_openapi::jiff::Timestamp;
use serde::Deserialize;
use tonic::Status;
use tracing::info;
use x509_parser::x509::AttributeTypeAndValue;

pub use self::reviews::Reviews;
use crate::model::cluster::ClusterId;
use crate::model::object::Key;
use crate::monitors::MonitorKind;
use crate::ops::audience::Audience;
use crate::ops::configure::Change;
use crate::ops::edit::Edit;
use crate::syntax::names;

/// The name under which changes are logged when nobody is authenticated.
const ANONYMOUS: &str = "anonymous";

#[derive(Default, Deserialize)]
#[serde(default)]
struct User {
    username: String,
    uid: String,
    groups: Vec<String>,
    extra: BTreeMap<String, Vec<String>>,
}

/// A certificate that the handshake has verified. As in Kubernetes, CN is the user and each O a group.
#[derive(Clone)]
pub struct ClientCertificate {
    user: Arc<User>,
    /// In Unix time. A connection can outlast it.
    expires: i64,
}

#[derive(Clone)]
enum Proof {
    Token(Arc<str>),
    Certificate(ClientCertificate),
}

#[derive(Clone)]
struct Identity {
    reviews: Arc<Reviews>,
    proof: Proof,
    user: Arc<User>,
}

/// Without an identity when the server doesn't authenticate. Then everything is allowed.
#[derive(Clone)]
pub struct Caller(Option<Identity>);

/// A verb on a subresource of `monitoringclusters`, so that no role for the resource itself has it.
#[derive(Clone, Copy)]
pub struct Right {
    verb: &'static str,
    subresource: &'static str,
}

impl Right {
    /// Not `get`, which a role that reads everything in the group would have.
    pub const QUERY: Self = Self { verb: "create", subresource: "queries" };
    pub const ADD_SILENCES: Self = Self { verb: "create", subresource: "silences" };
    pub const EXPIRE_SILENCES: Self = Self { verb: "delete", subresource: "silences" };
}

impl ClientCertificate {
    pub fn read(der: &[u8]) -> Option<Self> {
        let (_, certificate) = x509_parser::parse_x509_certificate(der).ok()?;
        let text = |attribute: &AttributeTypeAndValue| attribute.as_str().ok().map(str::to_owned);
        let subject = certificate.subject();
        let username = text(subject.iter_common_name().last()?).filter(|name| !name.is_empty())?;
        let groups = subject.iter_organization().filter_map(text).chain(["system:authenticated".to_owned()]).collect();
        let user = Arc::new(User { username, groups, ..User::default() });
        Some(Self { user, expires: certificate.validity().not_after.timestamp() })
    }
}

impl Proof {
    fn of(request: &Parts) -> Result<Self, Status> {
        let Some(header) = request.headers.get(AUTHORIZATION) else {
            let missing = || Status::unauthenticated("send a Kubernetes token, as \"Authorization: Bearer TOKEN\"");
            return request.extensions.get().cloned().map(Self::Certificate).ok_or_else(missing);
        };
        match header.to_str().ok().and_then(|header| header.trim().split_once(' ')) {
            Some((scheme, token)) if scheme.eq_ignore_ascii_case("bearer") => Ok(Self::Token(token.trim().into())),
            _ => Err(Status::unauthenticated("the Authorization header must be \"Bearer TOKEN\"")),
        }
    }

    async fn verify(self, reviews: &Arc<Reviews>) -> Result<Caller, Status> {
        let user = match &self {
            Self::Token(token) => {
                reviews.user(token).await?.ok_or("Kubernetes doesn't accept the token; get a new one")
            }
            Self::Certificate(certificate) if Timestamp::now().as_second() > certificate.expires => {
                Err("the client certificate has expired")
            }
            Self::Certificate(certificate) => Ok(Arc::clone(&certificate.user)),
        };
        let user = user.map_err(Status::unauthenticated)?;
        Ok(Caller(Some(Identity { reviews: Arc::clone(reviews), proof: self, user })))
    }
}

impl Caller {
    pub async fn authenticate(reviews: Option<&Arc<Reviews>>, request: &Parts) -> Result<Self, Status> {
        match reviews {
            Some(reviews) => Proof::of(request)?.verify(reviews).await,
            None => Ok(Self(None)),
        }
    }

    pub fn of<T>(request: &tonic::Request<T>) -> Result<&Self, Status> {
        request.extensions().get().ok_or_else(|| Status::unauthenticated("the call was not authenticated"))
    }

    pub fn name(&self) -> &str {
        self.user().unwrap_or(ANONYMOUS)
    }

    pub fn user(&self) -> Option<&str> {
        self.0.as_ref().map(|identity| &*identity.user.username)
    }

    /// An empty name in `id` asks about the whole namespace.
    pub async fn may(&self, verb: &str, id: &ClusterId) -> Result<bool, Status> {
        self.may_on(verb, &id.key()).await
    }

    pub async fn may_on(&self, verb: &str, key: &Key) -> Result<bool, Status> {
        self.review(verb, key, "").await
    }

    pub async fn has(&self, right: Right, id: &ClusterId) -> Result<bool, Status> {
        self.review(right.verb, &id.key(), right.subresource).await
    }

    pub async fn require_right(&self, right: Right, id: &ClusterId) -> Result<(), Status> {
        if self.has(right, id).await? {
            return Ok(());
        }
        Err(self.denied(&format!("{} {} of", right.verb, right.subresource), &id.key()))
    }

    async fn review(&self, verb: &str, key: &Key, subresource: &str) -> Result<bool, Status> {
        match &self.0 {
            Some(identity) => identity.reviews.allows(&identity.user, verb, key, subresource).await,
            None => Ok(true),
        }
    }

    /// For a question about objects of these `kinds`. Without the right to get the cluster, it takes the right to get
    /// the object, or with an empty `name` to list some of the kinds in `namespace`.
    pub async fn audience(
        &self,
        id: &ClusterId,
        kinds: &[MonitorKind],
        namespace: &str,
        name: &str,
    ) -> Result<Audience, Status> {
        if self.may("get", id).await? {
            return Ok(Audience::Platform);
        }
        let is_named = names::dns_label(namespace).is_ok() && (name.is_empty() || names::dns_subdomain(name).is_ok());
        let (verb, mut allowed) = (if name.is_empty() { "list" } else { "get" }, Vec::new());
        for kind in kinds.iter().filter(|_| is_named) {
            allowed.extend(self.may_on(verb, &Key::new(kind.api_kind(), namespace, name)).await?.then_some(*kind));
        }
        if !allowed.is_empty() {
            return Ok(Audience::Team { namespace: namespace.into(), kinds: allowed });
        }
        let what = if let [kind] = kinds { kind.plural() } else { "monitors" };
        let other_way = if is_named {
            format!("to {verb} {what} in namespace {namespace}")
        } else {
            format!("to list {what} in one namespace, and name that")
        };
        Err(Status::permission_denied(format!("{}, or {other_way}", self.denied("get", &id.key()).message())))
    }

    pub async fn require(&self, verb: &str, id: &ClusterId) -> Result<(), Status> {
        self.require_on(verb, &id.key()).await
    }

    pub async fn require_on(&self, verb: &str, key: &Key) -> Result<(), Status> {
        if self.may_on(verb, key).await? { Ok(()) } else { Err(self.denied(verb, key)) }
    }

    /// For a call that lasts: the token may have been revoked since, or the right withdrawn.
    pub async fn require_again(&self, verb: &str, id: &ClusterId) -> Result<(), Status> {
        let Some(identity) = &self.0 else { return Ok(()) };
        identity.proof.clone().verify(&identity.reviews).await?.require(verb, id).await
    }

    /// A change in this caller's name. Which of its two rights it needs is only known as it is written.
    pub async fn change(&self, id: ClusterId, edit: impl FnOnce() -> Result<Edit, Status>) -> Result<Change, Status> {
        let (may_create, may_update) = self.rights_to_write(&id.key()).await?;
        Ok(Change { may_create, may_update, ..Change::new(id, edit()?, self.name()) })
    }

    /// Whether it may create, and whether it may update. One of them is required.
    pub async fn rights_to_write(&self, key: &Key) -> Result<(bool, bool), Status> {
        match tokio::try_join!(self.may_on("create", key), self.may_on("update", key))? {
            (false, false) => Err(self.denied("create or update", key)),
            rights => Ok(rights),
        }
    }

    fn denied(&self, verb: &str, key: &Key) -> Status {
        info!(caller = self.name(), verb, object = %key, "denied");
        Status::permission_denied(format!(
            "{} may not {verb} {}.narthex.dev in namespace {}. Ask for a role that allows it",
            self.name(),
            key.kind.plural,
            key.namespace
        ))
    }
}
