//! Checks an alert's Go template as Prometheus does when it loads the rule, and finds what it costs to run.

mod checker;
mod functions;
mod lexer;
mod numbers;
mod queries;
mod steps;
mod variables;

use super::cost::Cost;
use super::shown;
use super::version::Version;
use checker::Checker;
use functions::Language;
pub use queries::rewrite_queries;

const MAX_BYTES: usize = 64 << 10;
const MAX_DEPTH: usize = 50;
/// Prometheus gives the alert's own template a name with this prefix.
const OWN_PREFIX: &str = "__alert_";

#[derive(Debug, Default, PartialEq)]
pub struct Measured {
    pub cost: Cost,
    /// Prometheus loads such a template, and puts an error's text in its place each time that it runs.
    pub absent_field: Option<String>,
}

/// Accepts what Prometheus `version` parses, whatever it costs.
pub fn measure(text: &str, version: Version) -> Result<Measured, String> {
    read(text, Language::Prometheus(version))
}

/// Accepts what Alertmanager `version` parses in a receiver's field.
pub fn of_notification(text: &str, version: Version) -> Result<Cost, String> {
    read(text, Language::Alertmanager(version)).map(|measured| measured.cost)
}

fn read(text: &str, language: Language) -> Result<Measured, String> {
    if !text.contains("{{") {
        return Ok(Measured::default());
    }
    if text.len() > MAX_BYTES {
        return Err(format!("the template is longer than {} KiB; shorten it", MAX_BYTES >> 10));
    }
    let mut checker = Checker::new(language);
    let mut rest = text;
    while let Some(start) = rest.find("{{") {
        let action = &rest[start..];
        let located = |problem: String| {
            let quoted = action.split_inclusive("}}").next().unwrap_or(action);
            format!("invalid template at {}: {problem}", shown(quoted))
        };
        let (tokens, after) = lexer::action(&action[2..]).map_err(located)?;
        checker.read(tokens, rest.len() - after.len()).map_err(located)?;
        rest = after;
    }
    checker.finish()
}

/// For a template that needn't be valid for Prometheus to load it. Go may still run one that we can't read.
pub fn measure_unchecked(text: &str, version: Version) -> Measured {
    measure(text, version).unwrap_or_else(|problem| {
        let could_loop = text.contains("range") || text.contains("template");
        Measured { cost: Cost { excess: could_loop.then_some(problem), ..Cost::default() }, absent_field: None }
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    const VERSION: Version = Version::new(3, 5, 3);

    fn check(text: &str, version: Version) -> Result<(), String> {
        measure(text, version)?.cost.excess.map_or(Ok(()), Err)
    }

    fn excess(text: &str) -> String {
        measure(text, VERSION).unwrap().cost.excess.expect(text)
    }

    #[test]
    fn accepts_valid_templates() {
        for text in [
            "plain }} text",
            r#"{{ $labels.pod }} at {{ $value | humanize }}, {{- printf "%.2f}}" .Value -}} {{/* note */}}"#,
            r#"{{ range $i, $s := query "up" }}{{ if eq $i 0 }}{{ break }}{{ else if $s }}a{{ else }}b{{ end }}{{ end }}"#,
            r#"{{ define "a" }}{{ $.x }}{{ end }}{{ template "a" (args 1 -2.5 'c').arg0 }}{{ $v := 1 }}{{ $v = 2 }}"#,
        ] {
            assert_eq!(check(text, VERSION), Ok(()));
        }
    }

    #[test]
    fn names_what_is_wrong() {
        for (text, message) in [
            ("{{ shout $value }}", "no template function \"shout\""),
            ("{{ $label.pod }}", "\"$label\" is not defined"),
            ("{{ if 1 }}{{ $a := 1 }}{{ end }}{{ $a }}", "\"$a\" is not defined"),
            ("{{ define \"a\" }}{{ $value }}{{ end }}", "not defined"),
            ("{{ if $value }}a", "has no {{ end }}"),
            ("{{ end }}", "nothing to end"),
            ("{{ $labels.a-b }}", "index"),
            ("{{ $value", "no }}"),
            ("{{ now }}", "needs Prometheus 3.6.0"),
            (&format!("{{{{ {} }}}}", "(".repeat(50_000)), "nested"),
        ] {
            let error = check(text, VERSION).unwrap_err();
            assert!(error.contains(message), "{error}");
        }
        assert_eq!(check("{{ now }}", Version::new(3, 13, 2)), Ok(()));
        assert_eq!(check("{{ shout $value }}", crate::syntax::version::PAST_KNOWN), Ok(()));
    }

    #[test]
    fn only_a_field_of_the_alert_itself_must_exist() {
        let absent = |text| measure(text, VERSION).unwrap().absent_field;
        for (text, message) in [
            ("{{ .Values.level }}", r#"no field ".Values"; that is Helm's"#),
            ("{{ .CommonLabels.job }}", "only Alertmanager's templates"),
            ("{{ .shelf }}", "$labels.shelf"),
            ("{{ range query `a` }}{{ $.labels.a }}{{ end }}", "it has .Labels."),
            ("{{ with query `a` }}{{ else }}{{ printf `%s` (.Host) }}{{ end }}", ".Host"),
            ("{{ if 1 }}{{ with . }}{{ .Host }}{{ end }}{{ end }}", ".Host"),
        ] {
            assert!(absent(text).expect(text).contains(message), "{text}");
        }
        for text in [
            "{{ .Labels.a }}{{ .ExternalLabels.b }}{{ $.ExternalURL }}{{ .Value.Count }}{{ $labels.c }}",
            "{{ range query `a` }}{{ .Labels.a }}{{ .Other }}{{ end }}{{ with $labels }}{{ .shelf }}{{ end }}",
            "{{ define `a` }}{{ .shelf }}{{ $.shelf }}{{ end }}{{ (query `a` | first).Labels.b }}",
        ] {
            assert_eq!(absent(text), None, "{text}");
        }
    }

    #[test]
    fn a_variable_outlives_one_that_hid_it() {
        assert_eq!(check("{{ $a := 1 }}{{ if 1 }}{{ $a := 2 }}{{ end }}{{ $a }}", VERSION), Ok(()));
    }

    #[test]
    fn follows_a_large_number_to_its_range() {
        for text in [
            "{{ range N }}{{ end }}",
            "{{ range $i := ((+N)) }}{{ end }}",
            "{{ $a := N }}{{ $b := $a }}{{ range $b }}{{ end }}",
            "{{ $a := 1 }}{{ range 2 }}{{ range $a }}{{ end }}{{ $a = N }}{{ end }}",
            "{{ with N }}{{ if 1 }}{{ range . }}{{ end }}{{ end }}{{ end }}",
            "{{ with 0 }}{{ else with N }}{{ range . }}{{ end }}{{ end }}",
            "{{ range N | or 0 }}{{ end }}",
            "{{ define `a` }}{{ range $ }}{{ end }}{{ end }}{{ template `a` N }}",
            "{{ block `a` N }}{{ range . }}{{ end }}{{ end }}",
        ] {
            assert!(excess(&text.replace('N', "9000000000000000")).contains("more than 100000 steps"));
            assert_eq!(check(&text.replace('N', "100"), VERSION), Ok(()), "{text}");
        }
    }

    #[test]
    fn loops_and_calls_multiply() {
        let nested = |over: &str, depth| format!("{{{{ range {over} }}}}").repeat(depth) + &"{{ end }}".repeat(depth);
        let doubling =
            |n| format!("{{{{ define `{n}` }}}}{0}{0}{{{{ end }}}}", format!("{{{{ template `{}` }}}}", n + 1));
        for text in [
            nested("100", 3),
            nested("$labels", 20),
            nested("0x7fffffffffffffff", 50),
            nested("'😀'", 1),
            format!("{{{{ range 1000 }}}}{}{{{{ end }}}}", "a".repeat(10_000)),
            (0..40).map(doubling).collect::<String>() + "{{ template `0` }}",
        ] {
            assert!(excess(&text).contains("more than 100000 steps"));
        }
    }

    #[test]
    fn refuses_recursion() {
        for text in [
            "{{ block `a` . }}{{ template `a` }}{{ end }}",
            "{{ template `a` }}{{ define `a` }}{{ template `b` }}{{ end }}{{ define `b` }}{{ template `a` }}{{ end }}",
            "{{ template `__alert_Down` . }}",
        ] {
            assert!(excess(text).contains("calls itself"));
        }
        let link = |n| format!("{{{{define `{n}`}}}}{{{{template `{}`}}}}{{{{end}}}}", n + 1);
        assert!(excess(&((0..1000).map(link).collect::<String>() + "{{template `0`}}")).contains("50 deep"));
    }

    #[test]
    fn ordinary_loops_are_far_from_the_limit() {
        for text in [
            "{{ range $name, $value := $labels }}{{ $name }}={{ $value }} {{ end }}",
            "{{ range query `a` }}{{ range printf `b{i='%s'}` .Labels.i | query }}{{ range .Labels }}{{ . }}{{ end }}{{ end }}{{ end }}",
            "{{ range 100 }}-{{ end }}{{ range 100 }}={{ else }}{{ range 100 }}{{ end }}{{ end }}",
            "{{ $big := 1073741824 }}{{ range printf `a > %d` $big | query }}{{ $big }}{{ end }}",
            "{{ with 1073741824 }}{{ . }}{{ end }}{{ range . }}{{ end }}{{ range -9000000 }}{{ end }}",
            "{{ define `a` }}a{{ end }}{{ template `a` }}{{ template `a` }}",
        ] {
            let cost = measure(text, VERSION).unwrap().cost;
            assert!(cost.excess.is_none() && (1..1000).contains(&cost.template_steps), "{text}: {cost:?}");
        }
    }

    #[test]
    fn an_unchecked_template_may_be_invalid_unless_it_could_loop() {
        assert_eq!(measure_unchecked("{{ shout }}", VERSION), Measured::default());
        assert!(measure_unchecked("{{ 1i }}{{ range 9000000000 }}{{ end }}", VERSION).cost.excess.is_some());
    }

    #[test]
    fn a_notification_has_alertmanagers_functions_and_no_variables() {
        let check = |text, minor| of_notification(text, Version::new(0, minor, 0)).map(drop);
        let usual =
            r#"{{ template "slack.default.title" . }}{{ range .Alerts }}{{ .Labels.Values | join "," }}{{ end }}"#;
        assert_eq!(
            [check(usual, 28), check("{{ toJson . }}", 30), check("{{ shout . }}", 99)],
            [Ok(()), Ok(()), Ok(())]
        );
        assert!(check("{{ toJson . }}", 29).unwrap_err().contains("needs Alertmanager 0.30.0"));
        assert!(check("{{ query `up` }}", 33).unwrap_err().contains("Alertmanager has no template function"));
        assert!(check("{{ $labels.pod }}", 33).unwrap_err().contains(".CommonLabels"));
    }
}
