//! Checks PromQL's grammar and types as Prometheus does when it loads a rule, without building a tree.

mod confine;
mod durations;
mod functions;
mod lexer;
mod parser;
mod tally;

use std::fmt;

use self::confine::Selector;
pub use self::confine::confine;
use super::cost::Cost;
use super::version::{PAST_KNOWN, Version};

const MAX_BYTES: usize = 128 << 10;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Type {
    Scalar,
    Vector,
    Range,
    Text,
    /// What a function gives that is newer than our table.
    Unknown,
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Scalar => "a scalar",
            Self::Vector => "an instant vector",
            Self::Range => "a range vector",
            Self::Text => "a string",
            Self::Unknown => "a value",
        })
    }
}

/// The name that a selector asks for.
#[derive(Debug, PartialEq, Eq)]
pub enum Metric {
    Named(String),
    /// Any that passes a matcher other than `=`.
    Matched,
}

pub struct Measured {
    pub cost: Cost,
    pub metrics: Vec<Metric>,
    /// In the order of the text.
    selectors: Vec<Selector>,
    calls_info: bool,
}

/// Accepts what Prometheus `version` parses with no feature flags, whatever it costs.
pub fn check(expr: &str, version: Version) -> Result<(), String> {
    read(expr, version).map(drop)
}

/// Like [`check`], but with the cost.
pub fn measure(expr: &str, version: Version) -> Result<Measured, String> {
    read(expr, version).map(|(_, measured)| measured)
}

pub fn is_scalar(expr: &str) -> bool {
    matches!(read(expr, PAST_KNOWN), Ok((Type::Scalar, _)))
}

fn read(expr: &str, version: Version) -> Result<(Type, Measured), String> {
    if expr.len() > MAX_BYTES {
        return Err(format!("the expression is longer than {} KiB; split it with recording rules", MAX_BYTES >> 10));
    }
    parser::parse(expr, version).map_err(|(offset, problem)| {
        let before = &expr[..offset];
        let (line, column) = (before.split('\n').count(), before.chars().rev().take_while(|c| *c != '\n').count() + 1);
        format!("invalid PromQL at {line}:{column}: {problem}")
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    const VERSION: Version = Version::new(3, 5, 3);

    #[test]
    fn accepts_valid_queries() {
        for expr in [
            r#"sum by (job, "a.b",) (rate(http_total{code=~"5..",}[5m] offset -1h)) > bool 0.5 # note"#,
            r#"a * ON (x) group_left (y) {"b.c", d!~`\Q(\E`} or -vector(1e3) ^ 2"#,
            "max_over_time((a:b + 1)[1h:] @ end()) unless topk(3, sum) and rate(x[300]) > 5m",
            "1 > 2 + up",
        ] {
            assert_eq!(check(expr, VERSION), Ok(()), "{expr}");
        }
    }

    #[test]
    fn says_where_and_what() {
        for (expr, message) in [
            ("up +\n  shout(up)", "2:3: unknown function \"shout\""),
            ("rate(up)", "argument 1 of rate must be a range vector"),
            ("sort_by_label(up, \"a\")", "experimental"),
            ("limitk(1, up)", "experimental"),
            ("up{a=~\"(?x)b\"}", "regex"),
            ("up{a=\"b\" or c=\"d\"}", "expected"),
            ("{a=~\".*\"}", "at least one"),
            ("1 > 2", "bool"),
            ("up[1e400]", "not a number"),
            ("up[NaN]", "duration"),
            ("up[999y]", "too long"),
            ("", "expected an expression"),
        ] {
            let error = check(expr, VERSION).unwrap_err();
            assert!(error.contains(message), "{error}");
        }
    }

    #[test]
    fn each_version_takes_what_it_made_stable() {
        for (expr, minor) in [
            ("rate(x[5m * 2])", 14),
            ("max_over_time(x[(1h + 30m) / 2 : max_of(step(), 1m)] offset -(range() ^ 1))", 14),
            ("x offset step() + 1", 14),
            ("first_over_time(x[5m])", 14),
            ("x </ 5 >/ ignoring (a) y", 11),
        ] {
            let error = check(expr, Version::new(3, minor - 1, 9)).unwrap_err();
            assert!(error.contains(&format!("Prometheus 3.{minor}.0")), "{error}");
            assert_eq!(check(expr, Version::new(3, minor, 0)), Ok(()), "{expr}");
        }
        for expr in ["x[5m / 0]", "x[5m % (0)]", "x[-5m]", "x[(0)]", "x[5m *]", "x[y]", "x[step():]", "x </ bool 1"] {
            assert!(check(expr, Version::new(3, 14, 0)).is_err(), "{expr}");
        }
    }

    #[test]
    fn a_newer_prometheus_may_have_any_function() {
        for expr in [
            "sum(fresh_over_time(x[5m], 'a')) > 1",
            "topk(max_of(1, 2), x) and limitk by (a) (1, x)",
            "rate(fresh(x)[5m:]) * -fresh() > fresh()",
        ] {
            assert!(check(expr, Version::new(3, 14, 9)).is_err(), "{expr}");
            assert_eq!(check(expr, PAST_KNOWN), Ok(()), "{expr}");
        }
        assert!(check("fresh(rate(x))", PAST_KNOWN).is_err());
    }

    fn cost(expr: &str) -> Cost {
        measure(expr, VERSION).unwrap().cost
    }

    #[test]
    fn operators_are_limited_and_cost_their_square() {
        let sum = |operators: usize| cost(&format!("1{}", "+1".repeat(operators)));
        assert_eq!(sum(2000).excess, None);
        assert!(sum(2001).excess.unwrap().contains("more than 2000 binary operators"));
        assert_eq!(sum(2000).rule_nanos / sum(200).rule_nanos, 97);
    }

    #[test]
    fn grouping_labels_cost_their_product_even_when_repeated() {
        let expr = format!("a * on ({}) group_left ({}) b", "x,".repeat(8000), "y,".repeat(8000));
        assert_eq!(cost(&expr).rule_nanos / 1_000_000, 768);
    }

    #[test]
    fn counts_the_regexes_of_matchers_and_of_label_replace() {
        let one = cost("up{a=~'x{900}'}").regex_bytes;
        assert!(one > 100_000);
        assert_eq!(cost("up{a=~'x{900}'} or up{a!~'x{900}', b='x{900}'}").regex_bytes, 2 * one);
        assert!(cost("label_replace(up, 'a', 'b', 'c', (('x{900}')))").regex_bytes > 100_000);
        assert!(cost("label_replace(up, 'a', 'x{900}', 'c', 'd')").regex_bytes < 2000);
        assert_eq!(cost("label_join(up, 'a', 'b', 'c', 'x{900}')").regex_bytes, 0);
    }

    #[test]
    fn lists_the_metrics_that_it_selects() {
        let expr = "sum(a) + {'b'} + {__name__='c'} + {__name__=~'d.*'} + {job='e'}";
        let named = |name: &str| Metric::Named(name.into());
        assert_eq!(measure(expr, VERSION).unwrap().metrics, [named("a"), named("b"), named("c"), Metric::Matched]);
    }

    #[test]
    fn tells_scalars_from_vectors() {
        assert!(is_scalar("scalar(up) * 2") && is_scalar("time()"));
        assert!(!is_scalar("up * 2") && !is_scalar("1 +"));
    }

    #[test]
    fn depth_is_limited_and_length_is_not_depth() {
        for start in ["(", "-", "abs(", "2^", "sum("] {
            assert!(check(&start.repeat(20_000), VERSION).unwrap_err().contains("nested"), "{start}");
        }
        assert_eq!(check(&format!("{}up", "up + ".repeat(20_000)), VERSION), Ok(()));
    }
}
