//! A program's command-line flags.

/// None for an argument that is no flag. `--no-a` and `--a=1` are both named `a`.
pub fn name(argument: &str) -> Option<&str> {
    let flag = argument.strip_prefix("--").or(argument.strip_prefix('-'))?.split('=').next()?;
    Some(flag.strip_prefix("no-").unwrap_or(flag)).filter(|name| name.starts_with(|c: char| c.is_ascii_alphabetic()))
}

/// Whether this flag's value may be the next argument.
pub fn may_take_next(argument: &str) -> bool {
    name(argument).is_some() && !argument.contains('=')
}

/// Appends `extra`, which takes the place of all earlier flags of the same names.
pub fn extended(arguments: Vec<String>, extra: &[String]) -> Vec<String> {
    let is_replaced = |flag: &str| extra.iter().any(|given| name(given) == Some(flag));
    let (mut kept, mut drops_value) = (Vec::new(), false);
    for argument in arguments {
        let is_dropped = name(&argument).map_or(drops_value, is_replaced);
        drops_value = is_dropped && may_take_next(&argument);
        if !is_dropped {
            kept.push(argument);
        }
    }
    [kept.as_slice(), extra].concat()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn with(arguments: &str, extra: &str) -> String {
        let split = |text: &str| Vec::from_iter(text.split(' ').map(String::from));
        extended(split(arguments), &split(extra)).join(" ")
    }

    #[test]
    fn a_flag_replaces_those_of_its_name_however_they_are_spelt() {
        assert_eq!(with("query --a=1 --ab=2 --a=3", "--a=4 --a=5"), "query --ab=2 --a=4 --a=5");
        assert_eq!(with("--on --b", "--no-on"), "--b --no-on");
        assert_eq!(with("-port 1 --b file", "--port 2"), "--b file --port 2");
        assert_eq!(with("--offset -1 --b", "--offset=2"), "--b --offset=2");
    }
}
