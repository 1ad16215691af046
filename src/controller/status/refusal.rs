//! Why Alertmanager refused a config. Its errors quote the file, which holds secrets, so only line numbers and
//! words of our own leave this module.

use crate::model::component::Component;
use crate::model::object::{Object, text};
use crate::model::pod::crash_of;

const CAUSES: [(&str, &str); 17] = [
    ("update_message can only", "updating Slack messages needs the URL https://slack.com/api/chat.postMessage"),
    ("threading.enabled conflicts", "threading can't be combined with the headers References and In-Reply-To"),
    ("label name", "a label's name is not valid"),
    ("not found in type", "a field is unknown"),
    ("already set in", "a field is given twice"),
    ("cannot unmarshal", "a value has the wrong type"),
    ("undefined receiver", "a route names a receiver that is not defined"),
    ("undefined time interval", "a route names a time interval that is not defined"),
    ("is not unique", "a name is used twice"),
    ("no route", "there is no route"),
    ("root route", "the root route is not valid"),
    ("unsupported scheme", "a URL is not http or https"),
    ("matcher", "a matcher is not valid"),
    ("template", "a template is not valid"),
    ("yaml: ", "it is not valid YAML"),
    ("permission denied", "a file's permissions deny access"),
    ("no space left", "the volume is full"),
];

pub fn describe(error: &str) -> String {
    let cause = CAUSES.iter().find(|(phrase, _)| error.contains(phrase));
    let cause = cause.map_or("the pod's log has the cause", |(_, cause)| cause);
    let line = error.split_once("yaml: ").and_then(|(_, rest)| rest.split_once("line "));
    match line.and_then(|(_, rest)| rest.split_once(':')?.0.parse::<u16>().ok()) {
        Some(line) => format!("{cause} (line {line})"),
        None => cause.to_owned(),
    }
}

pub fn without_line(description: &str) -> &str {
    description.split(" (line ").next().unwrap_or(description)
}

/// Says why, if the config keeps this pod from starting.
pub fn of_crash(pod: &Object) -> Option<String> {
    let crash =
        crash_of(pod.container_status(Component::Alertmanager.name())?).filter(|crash| crash["exitCode"] == 1)?;
    let is_about_config = |line: &&str| line.contains("level=ERROR") && line.contains("config");
    text(&crash["message"]).lines().find(is_about_config).map(describe)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::testing::{crashed, pod};

    #[test]
    fn a_sidecars_crash_is_no_refusal() {
        let refusal = |container| of_crash(&pod("alertmanager", 0, crashed(container, "level=ERROR config: no route")));
        assert_eq!([refusal("alertmanager").is_some(), refusal("proxy").is_some()], [true, false]);
    }

    #[test]
    fn nothing_of_the_file_is_quoted() {
        let error = "yaml: unmarshal errors:\n  line 2: cannot unmarshal !!str `hunter2` into []config.Receiver";
        assert_eq!(describe(error), "a value has the wrong type (line 2)");
    }
}
