//! What to say of a name that is not known.

/// Longer names are no slips, and comparing them would be slow.
const LONGEST: usize = 64;

/// The candidate that `name` is most likely a slip for, if any is close. Case, `_` and `-` count for nothing.
pub fn nearest<'a>(name: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    if name.len() > LONGEST {
        return None;
    }
    let plain = |text: &str| text.replace(['_', '-'], "").to_lowercase();
    let wanted = plain(name);
    let score = |candidate: &'a str| {
        let known = plain(candidate);
        let distance = strsim::osa_distance(&wanted, &known);
        let is_slip = distance <= (wanted.len() / 4).max(1);
        let is_part = wanted.len().min(known.len()) >= 4 && (known.contains(&wanted) || wanted.contains(&known));
        (is_slip || is_part).then_some((!is_slip, distance, candidate))
    };
    candidates.into_iter().filter(|candidate| *candidate != name).filter_map(score).min().map(|(.., found)| found)
}

/// The fault of a field that is none of the `known`.
pub fn unknown_field<'a>(name: &str, known: impl IntoIterator<Item = &'a str>) -> String {
    match nearest(name, known) {
        Some(nearest) => format!("is unknown; did you mean {nearest}?"),
        None => "is unknown; check its spelling and its place, or remove it".into(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_slip_comes_before_a_part_and_a_stranger_gets_nothing() {
        let known =
            ["interval", "path", "port", "scrapeTimeout", "retentionPeriod", "relabelings", "metricRelabelings"];
        for (name, expected) in [
            ("intreval", Some("interval")),
            ("scrape_timeout", Some("scrapeTimeout")),
            ("relabeling", Some("relabelings")),
            ("retention", Some("retentionPeriod")),
            ("scrapeInterval", Some("interval")),
            ("prot", Some("port")),
            ("zone", None),
            ("", None),
        ] {
            assert_eq!(nearest(name, known), expected, "{name}");
        }
    }
}
