//! Versions, as image tags spell them.

use std::fmt;

use super::shown;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Version {
    pub major: u32,
    pub minor: u32,
    pub patch: u32,
}

/// The newest Prometheus whose functions and fields the checkers know.
pub const NEWEST_KNOWN: Version = Version::new(3, 14, 0);
/// Stands for any later one.
pub const PAST_KNOWN: Version = Version::new(NEWEST_KNOWN.major, NEWEST_KNOWN.minor + 1, 0);

impl Version {
    pub const fn new(major: u32, minor: u32, patch: u32) -> Self {
        Self { major, minor, patch }
    }

    /// Reads a tag such as `v3.5.3`, `13.1.3` or `v3.13.2-distroless`.
    pub fn parse(tag: &str) -> Result<Self, String> {
        Self::read(tag).ok_or_else(|| format!("{} is not a version; use an image tag such as v3.5.3", shown(tag)))
    }

    fn read(tag: &str) -> Option<Self> {
        let is_tag = tag.len() <= 128 && tag.bytes().all(|b| b.is_ascii_alphanumeric() || b"_.-".contains(&b));
        if !is_tag || tag.ends_with('-') {
            return None;
        }
        let numbers = tag.strip_prefix('v').unwrap_or(tag).split('-').next()?;
        let mut numbers = numbers.split('.').map(|number| number.parse().ok());
        let version = Self::new(numbers.next()??, numbers.next()??, numbers.next()??);
        numbers.next().is_none().then_some(version)
    }
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}.{}", self.major, self.minor, self.patch)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_tags_and_orders_them_by_number() {
        assert_eq!(Version::parse("13.1.3"), Ok(Version::new(13, 1, 3)));
        assert_eq!(Version::parse("v3.13.2-distroless").unwrap().to_string(), "3.13.2");
        assert!(Version::parse("v3.5.3").unwrap() < Version::parse("v3.13.0").unwrap());
    }

    #[test]
    fn refuses_what_is_not_a_version_or_not_a_tag() {
        for tag in ["", "latest", "v3.5", "3.5.3.1", "v3.5.3+x", "v3.5.3-", "v+3.5.3", "v3.5.3-a b", "99999999999.1.1"]
        {
            assert!(Version::parse(tag).is_err(), "{tag}");
        }
    }
}
