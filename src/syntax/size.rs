//! Kubernetes's quantities and Prometheus's sizes.

use super::amount::{scale, sum};
use super::shown;

const PREFIXES: [&str; 6] = ["K", "M", "G", "T", "P", "E"];

/// A quantity such as `20Gi`, `1.5G` or `1e9`, in bytes.
pub fn quantity_bytes(text: &str) -> Result<u64, String> {
    let nanos = quantity_nanos(text)?;
    if text.ends_with(['m', 'u', 'n']) && nanos % NANOS != 0 {
        return Err(format!("{} is not a whole number of bytes (m means thousandths); use Mi or Gi", shown(text)));
    }
    u64::try_from(nanos.div_ceil(NANOS)).map_err(|_| too_large(text))
}

/// Accepts any quantity that is not negative, such as `100m` or `2Gi`.
pub fn check_quantity(text: &str) -> Result<(), String> {
    quantity_nanos(text).map(drop)
}

/// A quantity as a plain number, so `1100m` is 1.1.
pub fn quantity_value(text: &str) -> Result<f64, String> {
    quantity_nanos(text).map(|nanos| nanos as f64 / NANOS as f64)
}

const NANOS: u128 = 1_000_000_000;

fn quantity_nanos(text: &str) -> Result<u128, String> {
    if text.starts_with('-') {
        return Err(format!("{} is negative; use a quantity such as 20Gi or 500m", shown(text)));
    }
    let (number, suffix) = split_number(text.strip_prefix('+').unwrap_or(text));
    match suffix_nanos(suffix).and_then(|unit| scale(number, unit)) {
        Some(nanos) if nanos / NANOS <= i64::MAX as u128 => Ok(nanos),
        Some(_) => Err(too_large(text)),
        None => {
            let unit = suffix.trim().to_ascii_uppercase();
            let prefix = unit.trim_end_matches('B').trim_end_matches('I');
            if PREFIXES.contains(&prefix) && number.len() < 20 && scale(number, 1).is_some() {
                Err(format!("{} is not a Kubernetes quantity; write {number}{prefix}i", shown(text)))
            } else {
                Err(format!("{} is not a Kubernetes quantity; use one such as 20Gi or 500m", shown(text)))
            }
        }
    }
}

fn suffix_nanos(suffix: &str) -> Option<u128> {
    if let Some(prefix) = suffix.strip_suffix('i') {
        return Some(NANOS * binary_prefix(prefix)?);
    }
    let exponent = match ["n", "u", "m", "", "k", "M", "G", "T", "P", "E"].iter().position(|name| *name == suffix) {
        Some(index) => 3 * index as u32,
        None => 9u32.checked_add_signed(suffix.strip_prefix(['e', 'E'])?.parse().ok()?)?,
    };
    10u128.checked_pow(exponent)
}

fn binary_prefix(prefix: &str) -> Option<u128> {
    PREFIXES.iter().position(|name| *name == prefix).map(|index| 1 << (10 * (index + 1)))
}

/// A size as Prometheus reads it, such as `1.5GiB` or `1MB512KB`, in bytes. Both spellings mean powers of two.
pub fn prometheus_bytes(text: &str) -> Result<u64, String> {
    let spelled = |ending: &str| {
        sum(text, |number, unit| {
            let size = if unit == "B" { 1 } else { binary_prefix(unit.strip_suffix(ending)?)? };
            // Prometheus reads the decimals into 64 bits.
            let decimals = number.split_once('.').map_or(0, |(_, decimals)| decimals.len());
            if decimals <= 18 { scale(number, size) } else { None }
        })
    };
    match spelled("iB").or_else(|| spelled("B")) {
        // Prometheus computes in floating point, which rounds the very largest sizes up past its limit.
        Some(bytes) if bytes <= 7 << 60 => Ok(bytes as u64),
        Some(_) => Err(too_large(text)),
        None => Err(format!("{} is not a Prometheus size; use B, KB, MB, GB or TB, such as 10MB", shown(text))),
    }
}

fn too_large(text: &str) -> String {
    format!("{} is too large; use a smaller amount", shown(text))
}

fn split_number(text: &str) -> (&str, &str) {
    text.split_at(text.find(|c: char| !c.is_ascii_digit() && c != '.').unwrap_or(text.len()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_quantities() {
        for (text, bytes) in [("20Gi", 20 << 30), ("1.5G", 1_500_000_000), ("1e9", 1_000_000_000), ("2k", 2000)] {
            assert_eq!(quantity_bytes(text), Ok(bytes));
        }
        assert!(quantity_bytes("20GB").unwrap_err().contains("write 20Gi"));
        assert!(quantity_bytes("100m").is_err());
        assert_eq!(check_quantity("100m"), Ok(()));
        for text in ["", "Gi", "-1", "1 Gi", "1K", "1.2.3", "1e", "1e999", "99Ei", "."] {
            assert!(check_quantity(text).is_err(), "{text}");
        }
    }

    #[test]
    fn reads_prometheus_sizes() {
        for (text, bytes) in [("0", 0), ("7B", 7), ("10MiB", 10 << 20), ("1.5KB", 1536), ("1KB512B", 1536)] {
            assert_eq!(prometheus_bytes(text), Ok(bytes));
        }
        for text in ["", "10Mi", "10", "MB", "8EB", "1iB", "-1MB", "1MB1KiB", "1MB1", ".9223372036854775807KB"] {
            assert!(prometheus_bytes(text).is_err(), "{text}");
        }
    }
}
