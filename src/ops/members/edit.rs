//! What a request changes of a member, and what its caller should know. Pure.

use serde_json::{Value, json};

use crate::fault::Faults;
use crate::model::diff::{get_path, set_path};
use crate::model::fleet::member::{Member, MemberSpec};
use crate::syntax::decode::decode;
use crate::syntax::shown;
use crate::validate;

/// Its identity is not among them.
const FIELDS: [&str; 10] = [
    "suspend",
    "samplesPerSecond",
    "settings",
    "settings.keep",
    "settings.drop",
    "settings.monitoring",
    "settings.alerting",
    "settings.nodeExporter",
    "settings.kubeStateMetrics",
    "settings.scrapeInterval",
];

/// The fields to set, or to reset.
pub struct MemberEdit(Vec<(&'static str, Option<Value>)>);

impl MemberEdit {
    /// Without a mask, the fields that the configuration carries. A path may use the JSON names or the proto ones.
    pub fn new(configuration: &Value, mask: &[String]) -> Result<Self, Faults> {
        let (mut faults, mut named) = (Faults::default(), Vec::new());
        for (index, path) in mask.iter().enumerate().filter(|(_, path)| *path != "*") {
            let field = FIELDS.into_iter().find(|field| field.eq_ignore_ascii_case(&path.replace('_', "")));
            let unknown = || format!("{} is not a field; use one of {}", shown(path), FIELDS.join(", "));
            named.extend(faults.check(format!("updateMask.paths[{index}]"), field.ok_or_else(unknown)));
        }
        let is_edited = |field: &&str| match mask {
            [] => *field != "settings" && get_path(configuration, field).is_some(),
            mask => named.contains(field) || mask.iter().any(|path| path == "*"),
        };
        let fields = FIELDS.into_iter().filter(is_edited);
        faults.or(Self(fields.map(|field| (field, get_path(configuration, field).cloned())).collect()))
    }

    /// Settings that kubectl has made invalid keep nobody from suspending the member.
    pub(super) fn applied_to(&self, spec: &MemberSpec) -> Result<MemberSpec, Faults> {
        let mut json = json!(spec);
        self.0.iter().for_each(|(field, value)| set_path(&mut json, field, value.clone()));
        let edited: MemberSpec = decode(&json, "")?;
        if edited.settings == spec.settings {
            return Ok(edited);
        }
        validate::member_settings(&edited.settings).under("settings").or(edited)
    }
}

pub(super) fn warnings(before: &Member, after: &MemberSpec) -> Vec<String> {
    let (old, new, status) = (&before.spec.settings, &after.settings, &before.status);
    let is_unmanaged = status.last_sync.is_some() && !status.member.managed;
    let is_new_limit = after.samples_per_second != before.spec.samples_per_second;
    let warnings = [
        (after.suspend && !before.spec.suspend, "what it scrapes while it is suspended never reaches the hub"),
        (new.filters() != old.filters(), "with a new keep or drop, samples that it has not sent yet are never sent"),
        (
            is_unmanaged && new != old && *new != new.filters(),
            "it has not joined with --managed, so it takes only keep and drop",
        ),
        (
            !is_unmanaged && new.monitoring == Some(false) && old.monitoring != Some(false),
            "its Prometheus stops, and with it its own alerts; its volumes stay",
        ),
        (
            is_new_limit && (1..status.rate).contains(&after.samples_per_second),
            "it sends more than that now, so it falls behind, and after about two hours loses samples",
        ),
    ];
    warnings.into_iter().filter(|(applies, _)| *applies).map(|(_, warning)| warning.to_owned()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn edited(configuration: Value, mask: &[&str]) -> Result<Value, String> {
        let stored = json!({"suspend": true, "settings": {"keep": ["up"]}, "identity": {"keys": ["k"]}});
        let mask = Vec::from_iter(mask.iter().map(ToString::to_string));
        let spec = MemberEdit::new(&configuration, &mask)
            .and_then(|edit| edit.applied_to(&serde_json::from_value(stored).unwrap()))
            .map_err(|faults| faults.to_string())?;
        assert_eq!(spec.identity.keys, ["k"]);
        Ok(json!(MemberSpec { identity: Default::default(), ..spec }))
    }

    #[test]
    fn a_mask_resets_what_it_names_and_never_reaches_the_identity() {
        let alerting = || json!({"settings": {"alerting": false}});
        assert_eq!(
            edited(alerting(), &[]),
            Ok(json!({"suspend": true, "settings": {"keep": ["up"], "alerting": false}}))
        );
        assert_eq!(edited(alerting(), &["*"]), Ok(alerting()));
        assert_eq!(edited(alerting(), &["settings.keep", "samples_per_second"]), Ok(json!({"suspend": true})));
        assert!(edited(alerting(), &["identity"]).unwrap_err().starts_with("updateMask.paths[0]"));
        assert!(edited(json!({"settings": {"drop": ["("]}}), &[]).unwrap_err().starts_with("settings.drop[0]"));
    }

    #[test]
    fn a_setting_without_effect_and_a_limit_below_the_rate_are_warned_of() {
        let mut member = Member::default();
        (member.status.last_sync, member.status.rate) = (Some(Default::default()), 500);
        let after =
            serde_json::from_value(json!({"samplesPerSecond": 100, "settings": {"monitoring": false}})).unwrap();
        let warnings = warnings(&member, &after);
        assert!(matches!(&warnings[..], [one, other] if one.contains("--managed") && other.contains("falls behind")));
    }
}
