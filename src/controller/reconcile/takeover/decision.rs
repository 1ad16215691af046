//! What to do next about one volume.

use crate::model::labels;
use crate::model::object::{Key, Object};
use crate::model::status::{Problem, TAKEOVER};

pub struct Facts {
    pub old_key: Key,
    pub our_key: Key,
    pub old: Option<Object>,
    pub ours: Option<Object>,
    /// The one that the old claim names. None also when Narthex may not read it.
    pub volume: Option<Object>,
    /// The pods that name either claim.
    pub users: Vec<Object>,
}

#[derive(Debug, PartialEq)]
pub enum Move {
    Done,
    /// It is ours, and the old claim is gone or has another.
    Final,
    Take,
    GiveBack,
    /// It is ours, and Kubernetes has yet to say so.
    Binding(Problem),
    Blocked(Problem),
}

/// While the volume is not wanted yet, it says what would be in the way.
pub fn decide(facts: &Facts, is_wanted: bool) -> Move {
    let (old_name, our_name) = (&facts.old_key.name, &facts.our_key.name);
    let stalled = |reason, message: String| Move::Blocked(Problem::stalled(TAKEOVER, reason, message));
    let taken =
        facts.ours.as_ref().filter(|ours| ours.annotation(labels::TAKEN_FROM) == old_name && ours.has_its_volume());
    if taken.is_some_and(|ours| facts.old.as_ref().is_none_or(|old| old.volume_name() != ours.volume_name())) {
        return Move::Final;
    }
    let old = match &facts.old {
        Some(old) if old.is_bound() => old,
        None if facts.ours.is_none() => {
            let fix = "Correct it in takeover.claims, or remove it there to start with an empty volume";
            return stalled("ClaimMissing", format!("the old claim {old_name} doesn't exist. {fix}"));
        }
        _ => return Move::Done,
    };
    if facts.ours.as_ref().is_some_and(|ours| ours.volume_name() != old.volume_name()) {
        let fix =
            format!("Remove the entry of takeover.claims; or, to lose its data for that of {old_name}, delete it");
        return stalled("ClaimExists", format!("claim {our_name} exists already, for another volume. {fix}"));
    }
    // The volume would be deleted with it.
    let receiver = if is_wanted { facts.ours.as_ref() } else { Some(old) };
    if let Some(receiver) = receiver.filter(|claim| claim.is_terminating()) {
        return stalled("ClaimDeleted", format!("claim {} is being deleted, so it gets no volume", receiver.name()));
    }
    let Some(volume) = &facts.volume else { return Move::Blocked(facts.forbidden()) };
    let is_held_by = |claim: &Object| volume.spec()["claimRef"]["uid"] == claim.uid();
    let users_of = |claim| facts.users.iter().filter(move |pod| pod.uses_claim(claim));
    match facts.ours.as_ref().filter(|ours| is_held_by(ours)) {
        Some(_) if !is_wanted => users_of(our_name).next().map_or(Move::GiveBack, |pod| in_use(pod, our_name)),
        // The kubelet mounts it for no old pod from now on, but one may have come just in time.
        Some(ours) => match users_of(old_name).find(|pod| !pod.node_name().is_empty()) {
            Some(pod) => in_use(pod, old_name),
            None if ours.has_its_volume() => Move::Done,
            None => Move::Binding(facts.binding()),
        },
        None if !is_held_by(old) => {
            let fix = "Remove the entry of takeover.claims, or name that claim";
            stalled("VolumeTaken", format!("the volume of {old_name} belongs to another claim now. {fix}"))
        }
        None if !is_wanted => Move::Done,
        None => users_of(old_name).next().map_or(Move::Take, |pod| in_use(pod, old_name)),
    }
}

/// For a claim of ours that gave its volume back, and that no entry names any more.
pub fn stranded(claim: &Object) -> Problem {
    let message = format!(
        "claim {} has given its volume back, and holds no data. Delete it, so that its pod gets a new one",
        claim.name()
    );
    Problem::stalled(TAKEOVER, "ClaimLost", message)
}

fn in_use(pod: &Object, claim: &str) -> Move {
    let message = format!("waiting for pod {} to stop, because it uses the claim {claim}", pod.name());
    Move::Blocked(Problem::waiting(TAKEOVER, "VolumeInUse", message))
}

impl Facts {
    pub fn binding(&self) -> Problem {
        Problem::waiting(TAKEOVER, "Binding", format!("claim {} is getting its volume", self.our_key.name))
    }

    pub fn no_way_back(&self) -> Problem {
        let message = format!(
            "the old claim {} is gone, so there is no old stack to go back to. Remove takeover",
            self.old_key.name
        );
        Problem::stalled(TAKEOVER, "NoWayBack", message)
    }

    pub fn forbidden(&self) -> Problem {
        let message = "Narthex can't read or change the old volumes. For the move, bind its ServiceAccount to a \
                       ClusterRole that may get and patch persistentvolumes";
        Problem::stalled(TAKEOVER, "VolumeForbidden", message)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::model::kinds;

    fn claim(name: &str, volume: &str) -> Object {
        let taken_from = if name == "ours" && volume == "disk" { "old" } else { "" };
        let metadata = json!({"name": name, "uid": name, "annotations": {labels::TAKEN_FROM: taken_from}});
        let body = json!({"metadata": metadata, "spec": {"volumeName": volume}, "status": {"phase": "Bound"}});
        Object::of(kinds::CLAIM, body)
    }

    /// Each user is a pod's claim and node.
    fn facts(holder: &str, users: &[(&str, &str)]) -> Facts {
        let pod = |(claim, node): &(&str, &str)| {
            let volumes = json!([{"persistentVolumeClaim": {"claimName": claim}}]);
            Object::of(kinds::POD, json!({"spec": {"nodeName": node, "volumes": volumes}}))
        };
        let (old, ours) = (claim("old", "disk"), claim("ours", "disk"));
        Facts {
            old_key: old.key(),
            our_key: ours.key(),
            old: Some(old),
            ours: Some(ours).filter(|_| holder == "ours"),
            volume: Some(Object::of(kinds::VOLUME, json!({"spec": {"claimRef": {"uid": holder}}}))),
            users: users.iter().map(pod).collect(),
        }
    }

    /// When the volume is wanted, and when it isn't.
    fn decided(facts: Facts) -> [String; 2] {
        [true, false].map(|is_wanted| match decide(&facts, is_wanted) {
            Move::Blocked(problem) | Move::Binding(problem) => problem.reason.to_owned(),
            other => format!("{other:?}"),
        })
    }

    #[test]
    fn a_volume_moves_only_while_no_pod_could_write_it() {
        assert_eq!(decided(facts("old", &[])), ["Take", "Done"]);
        assert_eq!(decided(facts("old", &[("old", "")])), ["VolumeInUse", "Done"]);
        assert_eq!(decided(facts("ours", &[])), ["Done", "GiveBack"]);
        assert_eq!(decided(facts("ours", &[("ours", "node"), ("old", "")])), ["Done", "VolumeInUse"]);
        assert_eq!(decided(facts("ours", &[("old", "node")]))[0], "VolumeInUse");
    }

    #[test]
    fn what_would_stop_the_move_shows_before_it() {
        let plain = || facts("old", &[]);
        assert_eq!(decided(Facts { ours: Some(claim("ours", "own")), ..plain() }), ["ClaimExists"; 2]);
        assert_eq!(decided(Facts { old: None, ..plain() }), ["ClaimMissing"; 2]);
        assert_eq!(decided(Facts { volume: None, ..plain() }), ["VolumeForbidden"; 2]);
        assert_eq!(decided(facts("stranger", &[])), ["VolumeTaken"; 2]);
    }

    #[test]
    fn a_volume_stays_ours_when_the_old_claim_goes_or_is_made_anew() {
        let taken = || facts("ours", &[]);
        assert_eq!(decided(Facts { old: None, ..taken() }), ["Final"; 2]);
        assert_eq!(decided(Facts { old: Some(claim("old", "new")), ..taken() }), ["Final"; 2]);
        let mut going = claim("old", "disk");
        going.json["metadata"]["deletionTimestamp"] = json!("2026-01-01T00:00:00Z");
        assert_eq!(decided(Facts { old: Some(going), ..taken() }), ["Done", "ClaimDeleted"]);
    }
}
