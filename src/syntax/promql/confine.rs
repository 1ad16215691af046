//! Rewrites an expression so that it reads only the series that have one label value.

use super::read;
use crate::syntax::version::Version;

/// Where one selector takes another matcher.
pub struct Selector {
    /// Just after its `{`, or after its name if it has no braces.
    pub offset: usize,
    pub has_braces: bool,
    /// Its `=` matchers.
    pub equalities: Vec<(String, String)>,
}

pub struct Confined {
    pub expr: String,
    /// Whether a selector asks for another value, and so finds nothing.
    pub is_contradicted: bool,
}

/// The matcher is added to those that are there, so a selector can only come to match less. The rest of the text stays
/// as it is. `label` is a plain name, and `value` needs no escapes.
pub fn confine(expr: &str, version: Version, label: &str, value: &str) -> Result<Confined, String> {
    let (_, measured) = read(expr, version)?;
    if measured.calls_info {
        return Err("info() reads series that no selector names; join with the info metric by * on (...)".into());
    }
    let (mut confined, mut copied) = (Confined { expr: String::new(), is_contradicted: false }, 0);
    for Selector { offset, has_braces, equalities } in measured.selectors {
        let asked = || equalities.iter().filter(|(name, _)| name == label).map(|(_, asked)| asked);
        confined.is_contradicted |= asked().any(|asked| asked != value);
        if asked().all(|asked| asked != value) {
            let matcher = format!("{label}=\"{value}\"");
            let addition = if has_braces { format!("{matcher},") } else { format!("{{{matcher}}}") };
            confined.expr.extend([&expr[copied..offset], &addition]);
            copied = offset;
        }
    }
    confined.expr.push_str(&expr[copied..]);
    Ok(confined)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::syntax::version::PAST_KNOWN;

    fn confined(expr: &str) -> Result<(String, bool), String> {
        confine(expr, PAST_KNOWN, "ns", "a").map(|confined| (confined.expr, confined.is_contradicted))
    }

    #[test]
    fn every_selector_gets_the_matcher_and_nothing_else_changes() {
        for (expr, expected) in [
            ("up", r#"up{ns="a"}"#),
            ("up # {\n {} offset 1m", "up # {\n {ns=\"a\",} offset 1m"),
            (
                r#"sum by (x) (rate({"b.c"}[5m])) / on (y) sum"#,
                r#"sum by (x) (rate({ns="a","b.c"}[5m])) / on (y) sum{ns="a"}"#,
            ),
            ("label_replace(b, 'up', '', '', '') > inf", r#"label_replace(b{ns="a"}, 'up', '', '', '') > inf"#),
            ("up{ns=~'.+'} or up{ns='a'}", r#"up{ns="a",ns=~'.+'} or up{ns='a'}"#),
            ("vector(1)", "vector(1)"),
        ] {
            assert_eq!(confined(expr), Ok((expected.into(), false)));
        }
    }

    #[test]
    fn a_selector_of_another_namespace_finds_nothing() {
        assert_eq!(confined("up{'ns'='b'}"), Ok((r#"up{ns="a",'ns'='b'}"#.into(), true)));
        assert!(confined("info(up)").unwrap_err().contains("no selector names"));
    }
}
