//! Kubernetes's rules for names.

use super::shown;

pub fn dns_label(name: &str) -> Result<(), String> {
    let rule = "1 to 63 lower-case letters, digits and '-', starting and ending with a letter or digit";
    require(name.len() <= 63 && is_dns_part(name), name, "name", rule)
}

pub fn dns_subdomain(name: &str) -> Result<(), String> {
    let rule = "1 to 253 lower-case letters, digits, '-' and '.', with a letter or digit at both ends of each part";
    require(is_subdomain(name), name, "name", rule)
}

pub fn label_key(key: &str) -> Result<(), String> {
    let valid = match key.split_once('/') {
        Some((prefix, name)) => is_subdomain(prefix) && is_label_text(name),
        None => is_label_text(key),
    };
    let rule = "1 to 63 letters, digits, '-', '_' and '.', starting and ending with a letter or digit, \
                after an optional prefix such as example.com/";
    require(valid, key, "label key", rule)
}

pub fn label_value(value: &str) -> Result<(), String> {
    let rule = "at most 63 letters, digits, '-', '_' and '.', starting and ending with a letter or digit";
    require(value.is_empty() || is_label_text(value), value, "label value", rule)
}

fn require(valid: bool, text: &str, what: &str, rule: &str) -> Result<(), String> {
    if valid { Ok(()) } else { Err(format!("{} is not a valid {what}; use {rule}", shown(text))) }
}

fn is_subdomain(name: &str) -> bool {
    name.len() <= 253 && name.split('.').all(is_dns_part)
}

fn is_dns_part(part: &str) -> bool {
    has_alphanumeric_ends(part) && part.bytes().all(|b| b.is_ascii_lowercase() || b.is_ascii_digit() || b == b'-')
}

fn is_label_text(text: &str) -> bool {
    text.len() <= 63
        && has_alphanumeric_ends(text)
        && text.bytes().all(|b| b.is_ascii_alphanumeric() || b"-_.".contains(&b))
}

fn has_alphanumeric_ends(text: &str) -> bool {
    text.starts_with(|c: char| c.is_ascii_alphanumeric()) && text.ends_with(|c: char| c.is_ascii_alphanumeric())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn sorts(check: fn(&str) -> Result<(), String>, good: &[&str], bad: &[&str]) {
        good.iter().for_each(|text| assert_eq!(check(text), Ok(())));
        bad.iter().for_each(|text| assert!(check(text).is_err(), "{text}"));
    }

    #[test]
    fn follows_kubernetes() {
        let long = "a".repeat(64);
        sorts(dns_label, &["a", "0-a", &long[1..]], &["", "A", "a.b", "-a", "a-", &long]);
        sorts(dns_subdomain, &["a.b-c", &long], &["", "a..b", "a.-b", "a_b", &long.repeat(4)]);
        sorts(label_key, &["A_b", "app.kubernetes.io/name"], &["", "/a", "a/", "a/b/c", "A/b", &long]);
        sorts(label_value, &["", "1.2_A"], &["a b", "_a", "é", &long]);
    }
}
