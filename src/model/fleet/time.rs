//! A moment in a stored object.

use std::fmt;
use std::time::Duration;

use k8s_openapi::jiff::Timestamp;
use serde::{Deserialize, Serialize};

/// Whole Unix seconds, stored as RFC 3339. Text that is no time reads as long ago.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(from = "String", into = "String")]
pub struct Time(pub i64);

impl Time {
    /// Zero if `earlier` is later.
    pub fn since(self, earlier: Self) -> Duration {
        Duration::from_secs(self.0.saturating_sub(earlier.0).try_into().unwrap_or_default())
    }

    pub fn plus(self, period: Duration) -> Self {
        Self(self.0.saturating_add_unsigned(period.as_secs()))
    }

    /// Whether `moment` lies no further back than `period`.
    pub fn is_within(self, period: Duration, moment: Option<Self>) -> bool {
        moment.is_some_and(|moment| self.since(moment) <= period)
    }
}

impl From<Timestamp> for Time {
    fn from(timestamp: Timestamp) -> Self {
        Self(timestamp.as_second())
    }
}

impl From<String> for Time {
    fn from(text: String) -> Self {
        text.parse::<Timestamp>().map(Self::from).unwrap_or_default()
    }
}

impl From<Time> for String {
    fn from(time: Time) -> Self {
        time.to_string()
    }
}

impl fmt::Display for Time {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        Timestamp::from_second(self.0).unwrap_or(Timestamp::MAX).fmt(f)
    }
}

impl schemars::JsonSchema for Time {
    fn schema_name() -> std::borrow::Cow<'static, str> {
        "Time".into()
    }

    fn json_schema(generator: &mut schemars::SchemaGenerator) -> schemars::Schema {
        String::json_schema(generator)
    }
}
