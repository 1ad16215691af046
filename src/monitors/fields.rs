//! Reads an object field by field. Faults carry their path, and every field that nobody read is reported.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use crate::fault::Faults;
use crate::syntax::decode::{decode, join};
use crate::syntax::{duration, shown, spelling};

/// Bounds the memory that a huge and wholly wrong object can take.
const MAX_FAULTS: usize = 100;

/// A section of Prometheus's own configuration.
pub type Config = Map<String, Value>;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Dialect {
    /// prometheus-operator's resources, in camelCase.
    Operator,
    /// Prometheus's own file, in snake_case, with every scalar as the text that was written.
    Native,
}

/// Callers name fields in camelCase. The native dialect, and the output, use the same names in snake_case.
pub struct Fields<'a> {
    map: &'a Map<String, Value>,
    path: String,
    dialect: Dialect,
    read: BTreeSet<&'a str>,
    /// The names that were looked for in vain, each followed by a space.
    absent: String,
    faults: Faults,
}

impl<'a> Fields<'a> {
    pub fn read<R>(
        value: &'a Value,
        path: &str,
        dialect: Dialect,
        faults: &mut Faults,
        reader: impl FnOnce(&mut Self) -> R,
    ) -> Option<R> {
        let Value::Object(map) = value else {
            record(faults, path, "must be a map");
            return None;
        };
        let (read, absent) = (BTreeSet::new(), String::new());
        let mut fields = Self { map, path: path.into(), dialect, read, absent, faults: std::mem::take(faults) };
        let result = reader(&mut fields);
        for key in fields.unread().into_iter().take(MAX_FAULTS) {
            let known = fields.absent.split_whitespace().chain(fields.read.iter().copied());
            let message = spelling::unknown_field(key, known);
            record(&mut fields.faults, &join(path, key), &message);
        }
        *faults = fields.faults;
        Some(result)
    }

    pub fn is_native(&self) -> bool {
        self.dialect == Dialect::Native
    }

    /// The one of two names that this dialect uses, where they differ in more than case.
    pub fn either(&self, operator: &'static str, native: &'static str) -> &'static str {
        if self.is_native() { native } else { operator }
    }

    /// A field's name as the user spells it.
    pub fn spelled<'n>(&self, name: &'n str) -> Cow<'n, str> {
        if self.is_native() { snake_case(name).into() } else { name.into() }
    }

    /// An empty `name` stands for the object itself.
    pub fn path_of(&self, name: &str) -> String {
        if name.is_empty() { self.path.clone() } else { join(&self.path, &self.spelled(name)) }
    }

    pub fn fault(&mut self, name: &str, message: impl AsRef<str>) {
        let path = self.path_of(name);
        record(&mut self.faults, &path, message.as_ref());
    }

    /// Whether the field, or something in it, has a fault already.
    pub fn is_at_fault(&self, name: &str) -> bool {
        let path = self.path_of(name);
        let is_inside = |rest: &str| rest.is_empty() || rest.starts_with(['.', '[']);
        self.faults.iter().any(|fault| fault.path.strip_prefix(&path).is_some_and(is_inside))
    }

    pub fn check<T>(&mut self, name: &str, result: Result<T, String>) -> Option<T> {
        result.map_err(|message| self.fault(name, message)).ok()
    }

    /// Runs a check that reports by itself, given the field's path.
    pub fn validate(&mut self, name: &str, check: impl FnOnce(&str, &mut Faults)) {
        let mut faults = Faults::default();
        check(&self.path_of(name), &mut faults);
        faults.iter().for_each(|fault| record(&mut self.faults, &fault.path, &fault.message));
    }

    /// The keys that are set and that nothing has read yet.
    pub fn unread(&self) -> Vec<&'a str> {
        let set = self.map.iter().filter(|(_, value)| !value.is_null());
        set.map(|(key, _)| key.as_str()).filter(|key| !self.read.contains(key)).collect()
    }

    pub fn is_null(&self, name: &str) -> bool {
        self.map.get(&*self.spelled(name)).is_some_and(Value::is_null)
    }

    /// Whether the field is set to more than null or an empty string.
    pub fn has(&self, name: &str) -> bool {
        self.map.get(&*self.spelled(name)).is_some_and(|value| !value.is_null() && value != "")
    }

    pub fn require(&mut self, name: &str) {
        if !self.has(name) {
            self.fault(name, "is required");
        }
    }

    pub fn raw(&mut self, name: &str) -> Option<&'a Value> {
        let name = self.spelled(name);
        let Some((key, value)) = self.map.get_key_value(&*name) else {
            self.absent.extend([&name, " "]);
            return None;
        };
        self.read.insert(key);
        Some(value).filter(|value| !value.is_null())
    }

    pub fn get<T: DeserializeOwned>(&mut self, name: &str) -> Option<T> {
        let (value, mut decoded) = (self.raw(name)?, None);
        self.validate(name, |path, faults| decoded = decode(value, path).map_err(|found| *faults = found).ok());
        decoded
    }

    /// A string, for the few fields where an empty one means something.
    pub fn string(&mut self, name: &str) -> Option<&'a str> {
        self.raw(name)?.as_str().or_else(|| self.get::<String>(name).and(None))
    }

    /// A string. An empty one counts as absent, as charts often write one.
    pub fn text(&mut self, name: &str) -> Option<&'a str> {
        self.string(name).filter(|text| !text.is_empty())
    }

    pub fn texts(&mut self, name: &str) -> Vec<String> {
        self.get(name).unwrap_or_default()
    }

    pub fn pairs(&mut self, name: &str) -> BTreeMap<String, String> {
        self.get(name).unwrap_or_default()
    }

    pub fn flag(&mut self, name: &str) -> Option<bool> {
        if !self.is_native() {
            return self.get(name);
        }
        match self.raw(name)?.as_str().map(str::to_ascii_lowercase).as_deref() {
            Some("true" | "yes" | "on" | "y") => Some(true),
            Some("false" | "no" | "off" | "n") => Some(false),
            _ => self.check(name, Err("must be true or false".into())),
        }
    }

    /// A whole number. Zero counts as absent, as it does for Prometheus.
    pub fn count(&mut self, name: &str) -> Option<u64> {
        let count = match self.raw(name)? {
            Value::String(text) if self.is_native() => text.replace('_', "").parse::<i64>().ok(),
            number => number.as_i64(),
        };
        let count = count.and_then(|count| u64::try_from(count).ok());
        self.check(name, count.ok_or_else(|| "must be a whole number that is not negative".into())).filter(|n| *n > 0)
    }

    /// A duration. Zero counts as absent, as it does for Prometheus.
    pub fn duration(&mut self, name: &str) -> Option<Duration> {
        let text = self.text(name)?;
        self.check(name, duration::parse(text)).filter(|duration| !duration.is_zero())
    }

    /// One of `choices`, in any case.
    pub fn choice(&mut self, name: &str, choices: &[&'static str]) -> Option<&'static str> {
        let text = self.text(name)?;
        self.check(name, one_of(text, choices))
    }

    pub fn object<R>(&mut self, name: &str, reader: impl FnOnce(&mut Self) -> R) -> Option<R> {
        let value = self.raw(name)?;
        Self::read(value, &self.path_of(name), self.dialect, &mut self.faults, reader)
    }

    pub fn objects<R>(&mut self, name: &str, reader: impl FnMut(&mut Self) -> R) -> Vec<R> {
        match self.raw(name) {
            Some(Value::Array(items)) => {
                Self::read_each(items, &self.path_of(name), self.dialect, &mut self.faults, reader)
            }
            Some(_) => {
                self.fault(name, "must be a list");
                Vec::new()
            }
            None => Vec::new(),
        }
    }

    pub fn read_each<R>(
        items: &'a [Value],
        path: &str,
        dialect: Dialect,
        faults: &mut Faults,
        mut reader: impl FnMut(&mut Self) -> R,
    ) -> Vec<R> {
        let read = |(index, item)| Self::read(item, &format!("{path}[{index}]"), dialect, faults, &mut reader);
        items.iter().enumerate().filter_map(read).collect()
    }

    pub fn copy_texts(&mut self, names: &[&str], out: &mut Config) {
        names.iter().for_each(|name| out.put(name, self.text(name)));
    }

    /// Copies the flags that differ from Prometheus's `default`.
    pub fn copy_flags(&mut self, names: &[&str], default: bool, out: &mut Config) {
        names.iter().for_each(|name| out.put(name, self.flag(name).filter(|flag| *flag != default)));
    }

    pub fn copy_counts(&mut self, names: &[&str], out: &mut Config) {
        names.iter().for_each(|name| out.put(name, self.count(name)));
    }

    pub fn copy_durations(&mut self, names: &[&str], out: &mut Config) {
        names.iter().for_each(|name| out.put(name, self.duration(name).map(duration::format)));
    }
}

/// Reaches a [`Config`] by camelCase names.
pub trait Section {
    fn field(&self, name: &str) -> Option<&Value>;

    /// Sets the field, unless the value is null or an empty list or map.
    fn put(&mut self, name: &str, value: impl Into<Value>);
}

impl Section for Config {
    fn field(&self, name: &str) -> Option<&Value> {
        self.get(&snake_case(name))
    }

    fn put(&mut self, name: &str, value: impl Into<Value>) {
        match value.into() {
            Value::Null => {}
            Value::Array(items) if items.is_empty() => {}
            Value::Object(map) if map.is_empty() => {}
            value => drop(self.insert(snake_case(name), value)),
        }
    }
}

pub fn one_of(text: &str, choices: &[&'static str]) -> Result<&'static str, String> {
    let choice = choices.iter().find(|choice| choice.eq_ignore_ascii_case(text));
    choice.copied().ok_or_else(|| format!("{} is not one of {}", shown(text), choices.join(", ")))
}

fn record(faults: &mut Faults, path: &str, message: &str) {
    let is_new = |faults: &Faults| faults.iter().all(|fault| fault.path != path || fault.message != message);
    if faults.iter().nth(MAX_FAULTS - 1).is_none() && is_new(faults) {
        faults.add(path, message);
    }
}

pub fn snake_case(name: &str) -> String {
    let (mut snake, mut after_lower) = (String::with_capacity(name.len() + 4), false);
    for c in name.chars() {
        if after_lower && c.is_ascii_uppercase() {
            snake.push('_');
        }
        after_lower = c.is_ascii_lowercase() || c.is_ascii_digit();
        snake.push(c.to_ascii_lowercase());
    }
    snake
}
