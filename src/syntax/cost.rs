//! What an input costs Prometheus, as far as its text shows.

/// An estimate. The prices behind it are measured on Prometheus 3.5, and times are CPU time for one reload.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Cost {
    pub regex_bytes: u64,
    /// Only what grows faster than the text, as does `rule_nanos`: the limits on size bound the rest.
    pub regex_nanos: u64,
    pub rule_nanos: u64,
    /// For one firing series.
    pub template_steps: u64,
    /// The fault of an input that is too costly by itself, whatever else its object holds.
    pub excess: Option<String>,
}

impl Cost {
    pub fn add(&mut self, other: Cost) {
        self.regex_bytes = self.regex_bytes.saturating_add(other.regex_bytes);
        self.regex_nanos = self.regex_nanos.saturating_add(other.regex_nanos);
        self.rule_nanos = self.rule_nanos.saturating_add(other.rule_nanos);
        self.template_steps = self.template_steps.saturating_add(other.template_steps);
        self.excess = self.excess.take().or(other.excess);
    }
}
