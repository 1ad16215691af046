//! The functions that an alert's template can call.

use crate::syntax::shown;
use crate::syntax::version::{PAST_KNOWN, Version};

const FUNCTIONS: &str = "and call eq ge gt html index js le len lt ne not or print printf println slice urlquery \
    args externalURL first graphLink humanize humanize1024 humanizeDuration humanizePercentage humanizeTimestamp \
    label match parseDuration pathPrefix query reReplaceAll safeHtml sortByLabel stripDomain stripPort strvalue \
    tableLink title toLower toTime toUpper value";
const NEWER_FUNCTIONS: [(&str, Version); 3] =
    [("now", Version::new(3, 6, 0)), ("toDuration", Version::new(3, 6, 0)), ("urlQueryEscape", Version::new(3, 8, 0))];

pub fn check(name: &str, version: Version) -> Result<(), String> {
    match NEWER_FUNCTIONS.iter().find(|(newer, _)| *newer == name) {
        Some((_, since)) if version < *since => {
            Err(format!("function {name} needs Prometheus {since}, and this is {version}"))
        }
        None if version < PAST_KNOWN && !FUNCTIONS.split(' ').any(|known| known == name) => {
            Err(format!("Prometheus has no template function {}", shown(name)))
        }
        _ => Ok(()),
    }
}
