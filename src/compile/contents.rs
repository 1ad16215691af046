//! Which version of which object a config Secret holds. It is an annotation, so every replica has it in its mirror, and
//! can tell that an object is stored without reading any Secret.
//!
//! This is a stored format: base64 of eight bytes for each object. Four are of the hash of its name, and four of its
//! version's.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use siphasher::sip::SipHasher13;

use super::versions::Versions;
use crate::model::labels;
use crate::model::object::Object;
use crate::monitors::MonitorId;

type Digest = [u8; 4];

/// The name, the version and the slot of each object, in that order.
pub struct Contents(Vec<(Digest, Digest, usize)>);

pub fn annotation(slot: usize, versions: &Versions) -> String {
    let objects = versions.slot(slot).filter_map(|(id, version)| Some([of_name(id.monitor()?), digest(version.hash)]));
    STANDARD.encode(Vec::from_iter(objects.flatten().flatten()))
}

impl Contents {
    /// None if a Secret doesn't say, as one that an earlier release wrote.
    pub fn of<'a>(secrets: impl IntoIterator<Item = (usize, &'a Object)>) -> Option<Self> {
        let mut objects = Vec::new();
        for (slot, secret) in secrets {
            let bytes = STANDARD.decode(secret.json["metadata"]["annotations"][labels::CONTENTS].as_str()?).ok()?;
            let pairs = bytes.as_chunks().0.as_chunks().0;
            objects.extend(pairs.iter().map(|&[name, version]| (name, version, slot)));
        }
        objects.sort_unstable();
        Some(Self(objects))
    }

    /// The slot that holds the version with this hash.
    pub fn slot_with(&self, id: &MonitorId, hash: u64) -> Option<usize> {
        self.versions_of(id).find(|(version, _)| *version == digest(hash)).map(|(_, slot)| slot)
    }

    /// Those that may hold some version of it. Two names can have one digest.
    pub fn slots_of(&self, id: &MonitorId) -> impl Iterator<Item = usize> {
        self.versions_of(id).map(|(_, slot)| slot)
    }

    fn versions_of(&self, id: &MonitorId) -> impl Iterator<Item = (Digest, usize)> {
        let name = of_name(id);
        let from_first = &self.0[self.0.partition_point(|(other, ..)| *other < name)..];
        from_first.iter().take_while(move |(other, ..)| *other == name).map(|&(_, version, slot)| (version, slot))
    }
}

fn of_name(id: &MonitorId) -> Digest {
    digest(SipHasher13::new().hash(id.to_string().as_bytes()))
}

fn digest(hash: u64) -> Digest {
    (hash as u32).to_le_bytes()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::compile::testing::{id, version};
    use crate::compile::versions::Wanted;
    use crate::model::kinds;

    #[test]
    fn only_the_stored_version_of_an_object_is_found() {
        let mut versions = Versions::default();
        versions.offer(&id(0), Wanted::Version(version(1, 7, 10)));
        versions.offer(&id(1), Wanted::Version(version(1, 8, 10)));
        let bare = Object::of(kinds::SECRET, json!({"metadata": {}}));
        let secret = bare.clone().with_annotation(labels::CONTENTS, &annotation(1, &versions));
        let contents = Contents::of([(1, &secret)]).unwrap();
        let [first, absent] = [0, 2].map(|number| id(number).monitor().unwrap().clone());
        assert_eq!([7, 8].map(|hash| contents.slot_with(&first, hash)), [Some(1), None]);
        assert_eq!([&first, &absent].map(|id| contents.slots_of(id).count()), [1, 0]);
        assert!(Contents::of([(1, &secret), (2, &bare)]).is_none());
    }
}
