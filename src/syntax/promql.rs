//! Checks PromQL's grammar and types as Prometheus does when it loads a rule, without building a tree.

mod functions;
mod lexer;
mod parser;

use std::fmt;

use super::version::Version;

const MAX_BYTES: usize = 128 << 10;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Type {
    Scalar,
    Vector,
    Range,
    Text,
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Scalar => "a scalar",
            Self::Vector => "an instant vector",
            Self::Range => "a range vector",
            Self::Text => "a string",
        })
    }
}

/// Accepts what Prometheus `version` parses with no feature flags.
pub fn check(expr: &str, version: Version) -> Result<(), String> {
    type_of(expr, version).map(drop)
}

pub fn is_scalar(expr: &str) -> bool {
    type_of(expr, Version::new(u32::MAX, 0, 0)) == Ok(Type::Scalar)
}

fn type_of(expr: &str, version: Version) -> Result<Type, String> {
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
