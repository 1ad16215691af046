//! What is wrong with an input, field by field.

use std::fmt;

/// One bad field. The message says what is wrong and how to fix it, and never quotes a secret.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Fault {
    pub path: String,
    pub message: String,
}

/// The faults of one input, so that a single reply names them all.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Faults {
    kept: Vec<Fault>,
    omitted: usize,
}

/// Keeps a message readable and inside what a gRPC trailer or an event can carry.
const SHOWN: usize = 20;
/// A fault is many times the size of the input that it is about, so the rest are only counted.
const KEPT: usize = 1000;

impl Faults {
    pub fn one(path: impl Into<String>, message: impl Into<String>) -> Self {
        let mut faults = Self::default();
        faults.add(path, message);
        faults
    }

    pub fn add(&mut self, path: impl Into<String>, message: impl Into<String>) {
        if self.kept.len() < KEPT {
            self.kept.push(Fault { path: path.into(), message: message.into() });
        } else {
            self.omitted += 1;
        }
    }

    /// Records the error, if there is one, and passes the value on otherwise.
    pub fn check<T>(&mut self, path: impl Into<String>, result: Result<T, String>) -> Option<T> {
        result.map_err(|message| self.add(path, message)).ok()
    }

    pub fn extend(&mut self, other: Faults) {
        other.kept.into_iter().for_each(|fault| self.add(fault.path, fault.message));
        self.omitted += other.omitted;
    }

    /// The same faults, for an input that is the field `parent` of a larger one.
    pub fn under(mut self, parent: &str) -> Self {
        for Fault { path, .. } in &mut self.kept {
            *path = if path.is_empty() { parent.to_owned() } else { format!("{parent}.{path}") };
        }
        self
    }

    /// Gives another message to each fault for whose path there is one.
    pub fn reworded(mut self, message_for: impl Fn(&str) -> Option<String>) -> Self {
        for fault in &mut self.kept {
            if let Some(message) = message_for(&fault.path) {
                fault.message = message;
            }
        }
        self
    }

    pub fn is_empty(&self) -> bool {
        self.kept.is_empty()
    }

    pub fn iter(&self) -> impl Iterator<Item = &Fault> {
        self.kept.iter()
    }

    /// How many more there are than `iter` gives.
    pub fn omitted(&self) -> usize {
        self.omitted
    }

    pub fn or<T>(self, value: T) -> Result<T, Faults> {
        if self.is_empty() { Ok(value) } else { Err(self) }
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.path.is_empty() { f.write_str(&self.message) } else { write!(f, "{}: {}", self.path, self.message) }
    }
}

impl fmt::Display for Faults {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (index, fault) in self.iter().take(SHOWN).enumerate() {
            write!(f, "{}{fault}", if index == 0 { "" } else { "; " })?;
        }
        match self.kept.len().saturating_sub(SHOWN) + self.omitted {
            0 => Ok(()),
            more => write!(f, "; and {more} more"),
        }
    }
}

impl std::error::Error for Faults {}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn past_a_thousand_faults_are_only_counted() {
        let mut faults = Faults::default();
        (0..1500).for_each(|number| faults.add(number.to_string(), "is wrong"));
        faults.extend(faults.clone());
        assert_eq!((faults.iter().count(), faults.omitted()), (1000, 2000));
        assert!(faults.to_string().ends_with("; 19: is wrong; and 2980 more"));
        assert!(faults.under("spec").to_string().ends_with("; spec.19: is wrong; and 2980 more"));
    }
}
