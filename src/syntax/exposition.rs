//! The text in which a program shows its own metrics.

/// Each sample's name, the text after its opening brace, and its value.
pub fn samples(metrics: &str) -> impl Iterator<Item = (&str, &str, f64)> {
    metrics.lines().filter(|line| !line.starts_with('#')).filter_map(|line| {
        let (series, value) = line.rsplit_once(' ')?;
        let (name, labels) = series.split_once('{').unwrap_or((series, ""));
        Some((name, labels, value.parse().ok()?))
    })
}

pub fn label(mut labels: &str, wanted: &str) -> Option<String> {
    loop {
        let (name, quoted) = labels.split_once('=')?;
        let (value, rest) = super::literal::string(quoted).ok()?;
        if name == wanted {
            return Some(value);
        }
        labels = rest.strip_prefix(',')?;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_value_cannot_pose_as_a_label() {
        let (name, labels, value) = samples("# HELP a 1\na{b=\"x\\\",c=\\\"y\",c=\"z z\"} 2e3\n").next().unwrap();
        assert_eq!((name, value, label(labels, "c").unwrap(), label(labels, "d")), ("a", 2000.0, "z z".into(), None));
    }
}
