//! Which changes can have caused a symptom, the likeliest first.

use std::collections::BTreeMap;
use std::time::Duration;

use super::symptom::Symptom;
use crate::compile::EntryId;
use crate::compile::layout::Destination;
use crate::compile::versions::{Publication, Versions};

/// A rule or a job can crash Prometheus this long after it was loaded.
pub const LATE_HARM: Duration = Duration::from_secs(180);

/// The entries that one publication changed.
pub type Suspects = (Publication, Vec<EntryId>);

/// A change that was seen to load is a suspect only from `recent_from` on.
pub fn rank(
    versions: &Versions,
    destination: &Destination,
    symptom: &Symptom,
    recent_from: Option<Publication>,
) -> Vec<Suspects> {
    let mut by_publication: BTreeMap<Publication, Vec<EntryId>> = BTreeMap::new();
    for (id, publication) in versions.last_changes() {
        let is_in_doubt =
            !versions.confirmed().includes(id, publication) || recent_from.is_some_and(|from| publication >= from);
        if is_in_doubt && destination.loads(id) && versions.can_take_back(id) {
            by_publication.entry(publication).or_default().push(id.clone());
        }
    }
    let mut ranked: Vec<_> = by_publication.into_iter().collect();
    // What came after the run that crashed had begun can't have ended the run before it.
    let is_too_late = |publication| symptom.crash.is_some() && publication > symptom.onset;
    ranked.sort_by_key(|(publication, _)| (is_too_late(*publication), publication.abs_diff(symptom.onset)));
    ranked
}

/// The first publication whose loaded changes a symptom puts in doubt. Only a crash of Prometheus's own does.
pub fn recent_from(symptom: &Symptom) -> Option<Publication> {
    let crash = symptom.crash.filter(|crash| !crash.was_killed)?;
    Some(crash.began.saturating_sub(LATE_HARM).as_millis() as Publication)
}
