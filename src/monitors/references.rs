//! One object's view of its context, and the Secrets and ConfigMaps that it names.

use std::cell::{Cell, OnceCell, RefCell};
use std::collections::BTreeMap;
use std::ops::Deref;
use std::sync::Arc;

use super::budget::Budget;
use super::fields::Fields;
use super::{Context, compiled};
use crate::fault::Faults;
use crate::model::kinds::{self, Kind};
use crate::syntax::{names, shown, text};

/// Each Secret or ConfigMap is one request to the API server, which other objects' changes wait for.
const MAX_REFERENCES: usize = 200;
/// Each is read whole, whichever of its keys is named.
pub const MAX_REFERENCED_BYTES: usize = 8 << 20;

/// What a reference leads to.
pub enum Content {
    Known(String),
    /// It can't be looked up, or has a fault. It reads as a placeholder, which is never compared with a user's text.
    Unknown,
}

impl Content {
    pub fn known(self) -> Option<String> {
        match self {
            Self::Known(text) => Some(text),
            Self::Unknown => None,
        }
    }
}

impl Deref for Content {
    type Target = str;

    fn deref(&self) -> &str {
        match self {
            Self::Known(text) => text,
            Self::Unknown => "<unchecked>",
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum ReferenceKind {
    Secret,
    ConfigMap,
}

impl ReferenceKind {
    pub fn api_kind(self) -> Kind {
        match self {
            Self::Secret => kinds::SECRET,
            Self::ConfigMap => kinds::CONFIG_MAP,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Reference {
    pub kind: ReferenceKind,
    pub namespace: String,
    pub name: String,
}

#[derive(Clone)]
pub enum Lookup {
    Found(Arc<BTreeMap<String, Vec<u8>>>),
    Missing,
    /// There is no cluster to ask, so the reference is taken on trust.
    Unchecked,
}

impl Lookup {
    pub fn size(&self) -> usize {
        let Self::Found(data) = self else { return 0 };
        data.iter().map(|(key, value)| key.len() + value.len()).sum()
    }
}

/// A compile asks once for each reference of its object, even after one is missing, up to the limits on them.
pub trait Resolver {
    fn get(&self, reference: &Reference) -> Lookup;
}

/// Stands in for the cluster where references can't or needn't be followed.
pub struct Unchecked;

impl Resolver for Unchecked {
    fn get(&self, _: &Reference) -> Lookup {
        Lookup::Unchecked
    }
}

/// One object's view of its context.
///
/// A reference that is set but unusable is a fault and reads as [`Content::Unknown`], so that no second fault calls it
/// absent.
pub struct Scope<'a> {
    pub context: &'a Context<'a>,
    pub namespace: &'a str,
    pub budget: Budget,
    looked_up: RefCell<BTreeMap<Reference, Lookup>>,
    referenced_bytes: Cell<usize>,
    /// The fault of the first reference past a limit.
    one_too_many: OnceCell<Faults>,
    /// A small object can name one large Secret many times.
    inlined_bytes: Cell<usize>,
    warnings: RefCell<Faults>,
}

impl<'a> Scope<'a> {
    pub fn new(context: &'a Context<'a>, namespace: &'a str) -> Self {
        Self {
            context,
            namespace,
            budget: Budget::new(context.is_lenient),
            looked_up: RefCell::default(),
            referenced_bytes: Cell::new(0),
            one_too_many: OnceCell::new(),
            inlined_bytes: Cell::new(0),
            warnings: RefCell::default(),
        }
    }

    /// For what is accepted, and won't do what its author expects.
    pub fn warn(&self, fields: &Fields, name: &str, message: impl Into<String>) {
        self.warnings.borrow_mut().add(fields.path_of(name), message);
    }

    /// For what Prometheus would load, and can't work. A version that already runs is let be.
    pub fn refuse(&self, fields: &mut Fields, name: &str, message: impl AsRef<str>) {
        if !self.context.is_lenient {
            fields.fault(name, message);
        }
    }

    pub fn into_warnings(self) -> Faults {
        self.warnings.into_inner()
    }

    /// Like [`Self::secret`], without the newline that `echo` and editors leave.
    pub fn credential(&self, fields: &mut Fields, name: &str) -> Option<String> {
        self.secret(fields, name).map(|content| text::value(content.as_bytes()))
    }

    /// This fault stands alone, since those of the many references would bury it.
    pub fn check_reference_limits(&self) -> Result<(), Faults> {
        self.one_too_many.get().cloned().map_or(Ok(()), Err)
    }

    /// Follows a `{name, key}` field. Prometheus's own file holds the value itself.
    pub fn secret(&self, fields: &mut Fields, name: &str) -> Option<Content> {
        if fields.is_native() {
            return fields.text(name).map(|text| Content::Known(text.into()));
        }
        fields.object(name, |selector| self.follow(selector, ReferenceKind::Secret))?
    }

    /// Follows a `{secret: {name, key}}` or `{configMap: {name, key}}` field.
    pub fn secret_or_config_map(&self, fields: &mut Fields, name: &str) -> Option<Content> {
        if fields.is_native() {
            return self.secret(fields, name);
        }
        fields.object(name, |either| {
            let secret = self.secret(either, "secret");
            let config_map =
                either.object("configMap", |selector| self.follow(selector, ReferenceKind::ConfigMap)).flatten();
            if secret.is_some() && config_map.is_some() {
                either.fault("", "has both secret and configMap; keep one");
            }
            secret.or(config_map)
        })?
    }

    pub fn follow(&self, selector: &mut Fields, kind: ReferenceKind) -> Option<Content> {
        // As in prometheus-operator, an optional reference must exist too.
        selector.flag("optional");
        let value = match (selector.text("name"), selector.text("key")) {
            (None, None) => return None,
            (Some(name), Some(key)) => self.value(selector, kind, name, key),
            _ => Err("needs both name and key".into()),
        };
        Some(selector.check("", value).unwrap_or(Content::Unknown))
    }

    fn value(&self, selector: &Fields, kind: ReferenceKind, name: &str, key: &str) -> Result<Content, String> {
        names::dns_subdomain(name)?;
        let reference = Reference { kind, namespace: self.namespace.into(), name: name.into() };
        let object = format!("{kind:?} {}/{name}", self.namespace);
        let data = match self.look_up(selector, reference) {
            Lookup::Found(data) => data,
            Lookup::Missing => return Err(format!("{object} does not exist; create it")),
            Lookup::Unchecked => return Ok(Content::Unknown),
        };
        let bytes = data.get(key).ok_or_else(|| format!("{object} has no key {}; add it", shown(key)))?;
        self.inlined_bytes.set(self.inlined_bytes.get() + bytes.len());
        if self.inlined_bytes.get() > compiled::MAX_BYTES {
            return Err(format!("with this value the object {}", compiled::too_large()));
        }
        let text = String::from_utf8(bytes.clone());
        text.map(Content::Known).map_err(|_| format!("key {} of {object} is not UTF-8 text", shown(key)))
    }

    pub fn look_up(&self, selector: &Fields, reference: Reference) -> Lookup {
        let mut looked_up = self.looked_up.borrow_mut();
        if let Some(known) = looked_up.get(&reference) {
            return known.clone();
        }
        if let Some(excess) = excess(looked_up.len(), self.referenced_bytes.get())
            && !self.context.is_lenient
        {
            self.one_too_many.get_or_init(|| Faults::one(selector.path_of(""), excess));
            return Lookup::Unchecked;
        }
        let found = self.context.references.get(&reference);
        self.referenced_bytes.set(self.referenced_bytes.get() + found.size());
        looked_up.insert(reference, found.clone());
        found
    }
}

/// Why no further reference is followed after this many, with this many bytes.
fn excess(count: usize, bytes: usize) -> Option<String> {
    if count >= MAX_REFERENCES {
        let fix = "keep several values in one Secret, or split the object";
        Some(format!("with this one, more than {MAX_REFERENCES} Secrets and ConfigMaps are named; {fix}"))
    } else if bytes > MAX_REFERENCED_BYTES {
        let (mebibytes, fix) = (MAX_REFERENCED_BYTES >> 20, "move the keys that the object needs to smaller ones");
        Some(format!("the Secrets and ConfigMaps named before this one hold more than {mebibytes} MiB; {fix}"))
    } else {
        None
    }
}
