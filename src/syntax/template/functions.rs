//! The functions that a template can call.

use crate::syntax::shown;
use crate::syntax::version::{PAST_KNOWN, Version};

/// The program that runs a template.
#[derive(Clone, Copy)]
pub enum Language {
    Prometheus(Version),
    Alertmanager(Version),
}

struct Functions {
    program: &'static str,
    /// Each list of names, after the release that brought it.
    added: &'static [(Version, &'static str)],
    /// From this release on, any name may be a function.
    past_known: Version,
}

const ALWAYS: Version = Version::new(0, 0, 0);
const GO: &str = "and call eq ge gt html index js le len lt ne not or print printf println slice urlquery";

const PROMETHEUS: Functions = Functions {
    program: "Prometheus",
    added: &[
        (ALWAYS, GO),
        (
            ALWAYS,
            "args externalURL first graphLink humanize humanize1024 humanizeDuration humanizePercentage \
             humanizeTimestamp label match parseDuration pathPrefix query reReplaceAll safeHtml sortByLabel \
             stripDomain stripPort strvalue tableLink title toLower toTime toUpper value",
        ),
        (Version::new(3, 6, 0), "now toDuration"),
        (Version::new(3, 8, 0), "urlQueryEscape"),
    ],
    past_known: PAST_KNOWN,
};

const ALERTMANAGER: Functions = Functions {
    program: "Alertmanager",
    added: &[
        (ALWAYS, GO),
        (
            ALWAYS,
            "date humanizeDuration join match reReplaceAll safeHtml since stringSlice title toLower toUpper trimSpace tz",
        ),
        (Version::new(0, 30, 0), "safeUrl toJson urlUnescape"),
        (Version::new(0, 32, 0), "append dict list"),
        (Version::new(0, 33, 0), "now"),
        (Version::new(0, 34, 0), "mustToDate routeLabels toDate"),
    ],
    past_known: Version::new(0, 35, 0),
};

impl Language {
    pub fn check_function(self, name: &str) -> Result<(), String> {
        let (Functions { program, added, past_known }, version) = match self {
            Self::Prometheus(version) => (PROMETHEUS, version),
            Self::Alertmanager(version) => (ALERTMANAGER, version),
        };
        match added.iter().find(|(_, names)| names.split(' ').any(|known| known == name)) {
            Some((since, _)) if version < *since => {
                Err(format!("function {name} needs {program} {since}, and this is {version}"))
            }
            None if version < past_known => Err(format!("{program} has no template function {}", shown(name))),
            _ => Ok(()),
        }
    }
}
