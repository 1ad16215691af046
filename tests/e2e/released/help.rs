//! Reads a command's flags and arguments from its `-h`, and compares two versions.

use std::collections::{BTreeMap, BTreeSet};

/// The commands that the top-level help lists.
pub fn commands(help: &str) -> Vec<String> {
    let section = help.lines().skip_while(|line| *line != "Commands:").skip(1).take_while(|line| !line.is_empty());
    section.filter_map(|line| line.split_whitespace().next()).filter(|name| *name != "help").map(Into::into).collect()
}

pub struct Help {
    /// What a caller can rely on, by `--flag` or `argument N`.
    parameters: BTreeMap<String, BTreeSet<String>>,
    required: BTreeSet<String>,
}

impl Help {
    pub fn parse(text: &str) -> Self {
        let usage = text.lines().find(|line| line.starts_with("Usage:")).expect("a usage line");
        let required = usage.split_whitespace().filter(|word| word.starts_with("--")).map(Into::into).collect();
        let mut help = Self { parameters: BTreeMap::new(), required };
        let mut arguments = 0;
        for entry in entries(text) {
            let (syntax, description) = entry.split_once("  ").unwrap_or((&entry, ""));
            let mut promises = notes(description);
            promises.extend(syntax.ends_with("...").then(|| "repeats".to_owned()));
            let name = if syntax.starts_with('-') {
                read_flag(syntax, &mut promises)
            } else {
                arguments += 1;
                format!("argument {arguments}")
            };
            help.required.extend(syntax.starts_with('<').then(|| name.clone()));
            help.parameters.insert(name, promises);
        }
        help
    }

    pub fn has(&self, parameter: &str) -> bool {
        self.parameters.contains_key(parameter)
    }

    /// Why a call that was written for this version could fail with `new`.
    pub fn breaks(&self, new: &Self) -> Vec<String> {
        let mut breaks = Vec::new();
        for (name, promises) in &self.parameters {
            match new.parameters.get(name) {
                Some(kept) => breaks.extend(promises.difference(kept).map(|lost| format!("{name} no longer {lost}"))),
                None => breaks.push(format!("{name} is gone")),
            }
        }
        breaks.extend(new.required.difference(&self.required).map(|name| format!("{name} is now required")));
        breaks
    }
}

/// One line for each flag or argument. A description may be on the lines below it, indented further than any flag.
fn entries(text: &str) -> Vec<String> {
    const DEEPEST_FLAG: usize = 6;
    let mut entries: Vec<String> = Vec::new();
    for line in text.lines().filter(|line| line.starts_with(' ')) {
        let content = line.trim_start();
        if line.len() - content.len() <= DEEPEST_FLAG {
            entries.push(content.to_owned());
        } else if let Some(entry) = entries.last_mut() {
            *entry += &format!("  {content}");
        }
    }
    entries.retain(|entry| entry.starts_with(['-', '<', '[']));
    entries
}

/// Reads a syntax such as `-o, --output <FORMAT>`, and returns the last name.
fn read_flag(syntax: &str, promises: &mut BTreeSet<String>) -> String {
    let words = syntax.split([',', ' ', '[', '.']);
    let mut names: Vec<_> = words.filter(|word| word.starts_with('-')).collect();
    let name = names.pop().unwrap().to_owned();
    promises.extend(names.iter().map(|short| format!("has the name {short}")));
    promises.extend(syntax.contains('<').then(|| "takes a value".to_owned()));
    promises.extend((!syntax.contains(" <")).then(|| "works without a value".to_owned()));
    name
}

fn notes(description: &str) -> BTreeSet<String> {
    let mut promises = BTreeSet::new();
    let bracketed = description.split('[').filter_map(|rest| rest.split_once(']')?.0.split_once(": "));
    for (label, content) in bracketed {
        match label {
            "env" => promises.extend(content.split('=').next().map(|variable| format!("reads {variable}"))),
            "possible values" => promises.extend(content.split(", ").map(|value| format!("takes {value}"))),
            "alias" | "aliases" => promises.extend(content.split(", ").map(|name| format!("has the name {name}"))),
            // Several words describe a default, and may be reworded.
            "default" => promises.extend((!content.contains(' ')).then(|| format!("defaults to {content}"))),
            _ => {}
        }
    }
    promises
}
