//! The signatures of PromQL's functions and aggregations.

use super::Type::{self, Range, Scalar, Text, Unknown, Vector};
use crate::syntax::shown;
use crate::syntax::version::{PAST_KNOWN, Version};

pub struct Signature {
    parameters: &'static [Type],
    /// How many arguments a call may have. The last parameter repeats.
    count: (usize, usize),
    pub result: Type,
}

const fn fixed(parameters: &'static [Type], result: Type) -> Signature {
    Signature { parameters, count: (parameters.len(), parameters.len()), result }
}

/// The release in which `first_over_time` stopped being experimental.
const FIRST_OVER_TIME: Version = Version::new(3, 14, 0);

pub fn function(name: &str, version: Version) -> Result<Signature, String> {
    Ok(match name {
        "abs" | "absent" | "acos" | "acosh" | "asin" | "asinh" | "atan" | "atanh" | "ceil" | "cos" | "cosh" | "deg"
        | "exp" | "floor" | "histogram_avg" | "histogram_count" | "histogram_stddev" | "histogram_stdvar"
        | "histogram_sum" | "ln" | "log10" | "log2" | "rad" | "sgn" | "sin" | "sinh" | "sort" | "sort_desc"
        | "sqrt" | "tan" | "tanh" | "timestamp" => fixed(&[Vector], Vector),
        "absent_over_time" | "avg_over_time" | "changes" | "count_over_time" | "delta" | "deriv" | "idelta"
        | "increase" | "irate" | "last_over_time" | "max_over_time" | "min_over_time" | "present_over_time"
        | "rate" | "resets" | "stddev_over_time" | "stdvar_over_time" | "sum_over_time" => fixed(&[Range], Vector),
        "first_over_time" if version >= FIRST_OVER_TIME => fixed(&[Range], Vector),
        "first_over_time" => return Err(too_new(name, FIRST_OVER_TIME, version)),
        "day_of_month" | "day_of_week" | "day_of_year" | "days_in_month" | "hour" | "minute" | "month" | "year" => {
            Signature { count: (0, 1), ..fixed(&[Vector], Vector) }
        }
        "clamp" => fixed(&[Vector, Scalar, Scalar], Vector),
        "clamp_max" | "clamp_min" => fixed(&[Vector, Scalar], Vector),
        "histogram_fraction" => fixed(&[Scalar, Scalar, Vector], Vector),
        "histogram_quantile" => fixed(&[Scalar, Vector], Vector),
        "label_join" => Signature { count: (3, usize::MAX), ..fixed(&[Vector, Text], Vector) },
        "label_replace" => fixed(&[Vector, Text, Text, Text, Text], Vector),
        "pi" | "time" => fixed(&[], Scalar),
        "predict_linear" => fixed(&[Range, Scalar], Vector),
        "quantile_over_time" => fixed(&[Scalar, Range], Vector),
        "round" => Signature { count: (1, 2), ..fixed(&[Vector, Scalar], Vector) },
        "scalar" => fixed(&[Vector], Scalar),
        "vector" => fixed(&[Scalar], Vector),
        // Prometheus has the last word, and delivery names the object that it refuses.
        _ if version >= PAST_KNOWN => Signature { count: (0, usize::MAX), ..fixed(&[Unknown], Unknown) },
        _ if EXPERIMENTAL.split(' ').any(|known| known == name) => {
            return Err(format!("{name} is experimental or absent in Prometheus {version}; use a stable function"));
        }
        _ => return Err(format!("unknown function {}", shown(name))),
    })
}

const EXPERIMENTAL: &str = "double_exponential_smoothing end histogram_quantiles info limit_ratio limitk mad_over_time \
    max_of min_of range sort_by_label sort_by_label_desc start start_timestamp step ts_of_first_over_time \
    ts_of_last_over_time ts_of_max_over_time ts_of_min_over_time";

pub fn too_new(what: &str, since: Version, version: Version) -> String {
    format!("{what} needs Prometheus {since}, and this is {version}")
}

/// `name` is in lower case.
pub fn aggregation(name: &str) -> Option<Signature> {
    match name {
        "avg" | "count" | "group" | "max" | "min" | "stddev" | "stdvar" | "sum" => Some(fixed(&[Vector], Vector)),
        "bottomk" | "quantile" | "topk" => Some(fixed(&[Scalar, Vector], Vector)),
        "count_values" => Some(fixed(&[Text, Vector], Vector)),
        _ => None,
    }
}

impl Signature {
    pub fn check(&self, name: &str, arguments: &[Type]) -> Result<(), String> {
        let (min, max) = self.count;
        if !(min..=max).contains(&arguments.len()) {
            let wanted = match max {
                usize::MAX => format!("at least {min}"),
                max if max == min => min.to_string(),
                max => format!("{min} or {max}"),
            };
            return Err(format!("{name} takes {wanted} argument(s), not {}", arguments.len()));
        }
        let parameters = self.parameters.iter().chain(self.parameters.last().into_iter().cycle());
        let differ = |found: &Type, wanted: &Type| found != wanted && ![found, wanted].contains(&&Unknown);
        match arguments.iter().zip(parameters).enumerate().find(|(_, (found, wanted))| differ(found, wanted)) {
            Some((index, (found, wanted))) => {
                Err(format!("argument {} of {name} must be {wanted}, not {found}", index + 1))
            }
            None => Ok(()),
        }
    }
}
