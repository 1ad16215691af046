//! Sections that are described as data: their fields, and the rules between those.

use serde_json::{Value, json};

use super::fields::{Config, Fields, Section, one_of};
use super::references::Scope;
use super::{selection, settings};
use crate::syntax::version::Version;
use crate::syntax::{duration, template};

/// Its fault never quotes the text, which may be a secret.
pub type Check = fn(&str) -> Result<(), String>;

#[derive(Clone, Copy)]
pub enum Shape {
    Text,
    /// Text that Alertmanager expands.
    Template,
    /// A key of a Secret, whose value is inlined.
    Secret,
    /// A path in the pod.
    File,
    Flag,
    Count,
    Integer,
    Port,
    /// Written as both Prometheus and Go read it.
    Duration,
    Texts,
    Map,
    /// Each spelling, in any case, with the program's own.
    Choice(&'static [(&'static str, &'static str)]),
    Object(&'static Table),
    Objects(&'static Table),
    Own(fn(&mut Fields, &str, &Scope) -> Option<Value>),
}

#[derive(Clone, Copy)]
pub struct Field {
    name: &'static str,
    /// The program's own name, where that is not `name` in snake_case.
    key: Option<&'static str>,
    shape: Shape,
    is_required: bool,
    check: Option<Check>,
    since: Option<Version>,
}

/// Conditions are about what was compiled, where a field that is set to nothing is absent.
#[derive(Clone, Copy)]
pub enum When {
    Always,
    Set(&'static str),
    Unset(&'static str),
    /// An absent field reads as empty.
    Is(&'static str, &'static [&'static str]),
    Contains(&'static str, &'static str),
}

#[derive(Clone, Copy)]
pub enum Rule {
    Requires(When, &'static [&'static str]),
    AtLeastOne(&'static [&'static str]),
    AtMostOne(&'static [&'static str]),
    Since(When, Version),
    /// It would use this of the pod's own, which takes the same trust as a file.
    Borrows(When, &'static str),
}

pub struct Table {
    /// Reads the fields that the table doesn't list, such as an HTTP client's.
    pub shared: Option<fn(&mut Fields, &Scope) -> Config>,
    pub fields: &'static [Field],
    pub rules: &'static [Rule],
}

pub const fn field(name: &'static str, shape: Shape) -> Field {
    Field { name, key: None, shape, is_required: false, check: None, since: None }
}

pub const fn text(name: &'static str) -> Field {
    field(name, Shape::Text)
}

pub const fn secret(name: &'static str) -> Field {
    field(name, Shape::Secret)
}

pub const fn flag(name: &'static str) -> Field {
    field(name, Shape::Flag)
}

/// A table with nothing but its fields.
pub const fn plain(fields: &'static [Field]) -> Table {
    Table { shared: None, fields, rules: &[] }
}

impl Field {
    pub const fn key(self, key: &'static str) -> Self {
        Self { key: Some(key), ..self }
    }

    pub const fn required(self) -> Self {
        Self { is_required: true, ..self }
    }

    pub const fn checked(self, check: Check) -> Self {
        Self { check: Some(check), ..self }
    }

    pub const fn since(self, major: u32, minor: u32) -> Self {
        Self { since: Some(Version::new(major, minor, 0)), ..self }
    }

    fn read(&self, fields: &mut Fields, scope: &Scope, out: &mut Config) {
        let (name, key) = (self.name, self.key.unwrap_or(self.name));
        let (value, is_known) = match self.shape {
            Shape::Secret => read_secret(fields, name, scope),
            shape => (read_value(fields, name, shape, scope), true),
        };
        if let (Some(check), Some(Value::String(text)), true) = (self.check, &value, is_known) {
            fields.check(name, check(text));
        }
        let is_off = value == Some(Value::Bool(false));
        match self.since {
            // An older program behaves as if the flag were off, and refuses its name.
            Some(since) if is_off && scope.context.version < since => return,
            Some(since) if value.is_some() => settings::require_version(fields, name, since, scope.context),
            _ => {}
        }
        out.put(key, value);
        if self.is_required && out.field(key).is_none() && !fields.is_at_fault(name) {
            fields.fault(name, "is required");
        }
    }
}

/// Also returns whether the value is the real one.
fn read_secret(fields: &mut Fields, name: &str, scope: &Scope) -> (Option<Value>, bool) {
    let Some(content) = scope.secret(fields, name) else { return (None, true) };
    let value = crate::syntax::text::value(content.as_bytes());
    if value.trim().is_empty() {
        fields.fault(name, "names a key whose value is empty; fill it in");
    }
    let is_known = content.known().is_some() && !value.trim().is_empty();
    (Some(value.into()), is_known)
}

fn read_value(fields: &mut Fields, name: &str, shape: Shape, scope: &Scope) -> Option<Value> {
    Some(match shape {
        Shape::Text | Shape::Secret => fields.text(name)?.into(),
        Shape::Template => fields.text(name).inspect(|text| check_template(fields, name, text, scope))?.into(),
        Shape::File => scope.file(fields, name)?.into(),
        Shape::Flag => fields.flag(name)?.into(),
        Shape::Count => fields.get::<u32>(name).filter(|count| *count > 0)?.into(),
        Shape::Integer => fields.get::<i64>(name).filter(|number| *number != 0)?.into(),
        Shape::Port => selection::port_number(fields, name)?.into(),
        Shape::Duration => duration::format_go(fields.duration(name)?).into(),
        Shape::Texts => fields.texts(name).into(),
        Shape::Map => json!(fields.pairs(name)),
        Shape::Choice(choices) => {
            let (text, spellings) = (fields.text(name)?, Vec::from_iter(choices.iter().map(|choice| choice.0)));
            let spelling = fields.check(name, one_of(text, &spellings))?;
            choices.iter().find(|choice| choice.0 == spelling)?.1.into()
        }
        Shape::Object(table) => fields.object(name, |inner| table.read(inner, scope))?.into(),
        Shape::Objects(table) => fields.objects(name, |inner| table.read(inner, scope)).into(),
        Shape::Own(read) => read(fields, name, scope)?,
    })
}

/// Alertmanager loads a bad template, and then fails every notification that uses it.
pub fn check_template(fields: &mut Fields, name: &str, text: &str, scope: &Scope) {
    let cost = template::of_notification(text, scope.context.version);
    if let Err(problem) = cost.and_then(|cost| scope.budget.spend(cost)) {
        scope.refuse(fields, name, problem);
    }
}

impl Table {
    pub fn read(&self, fields: &mut Fields, scope: &Scope) -> Config {
        let mut out = self.shared.map(|read| read(fields, scope)).unwrap_or_default();
        self.fields.iter().for_each(|field| field.read(fields, scope, &mut out));
        self.rules.iter().for_each(|rule| self.apply(rule, fields, &out, scope));
        out
    }

    /// What the field `name` compiled to.
    pub fn value<'c>(&self, out: &'c Config, name: &str) -> Option<&'c Value> {
        out.field(self.fields.iter().find(|field| field.name == name).and_then(|field| field.key).unwrap_or(name))
    }

    fn holds(&self, condition: When, out: &Config) -> bool {
        let text = |name| self.value(out, name).and_then(Value::as_str).unwrap_or_default();
        let is_set = |name| self.value(out, name).is_some_and(|value| value != false);
        match condition {
            When::Always => true,
            When::Set(name) => is_set(name),
            When::Unset(name) => !is_set(name),
            When::Is(name, values) => values.contains(&text(name)),
            When::Contains(name, part) => text(name).contains(part),
        }
    }

    fn apply(&self, rule: &Rule, fields: &mut Fields, out: &Config, scope: &Scope) {
        let set = |names: &'static [&'static str]| names.iter().filter(|name| self.holds(When::Set(name), out));
        match *rule {
            Rule::Requires(when, names) if self.holds(when, out) => {
                for name in names.iter().filter(|name| self.holds(When::Unset(name), out)) {
                    fields.fault(name, format!("is required{}", when.described()));
                }
            }
            Rule::AtLeastOne(names) if set(names).count() == 0 => {
                fields.fault("", format!("needs one of {}", names.join(", ")));
            }
            Rule::AtMostOne(names) => {
                if let [first, second, ..] = Vec::from_iter(set(names))[..] {
                    fields.fault(second, format!("can't be combined with {first}; keep one"));
                }
            }
            Rule::Since(when, since) if self.holds(when, out) => {
                settings::require_version(fields, when.field(), since, scope.context);
            }
            Rule::Borrows(when, what) if self.holds(when, out) => scope.require_trust(fields, when.field(), what),
            _ => {}
        }
    }
}

impl When {
    /// Empty where it is about the whole section.
    fn field(self) -> &'static str {
        match self {
            Self::Always => "",
            Self::Set(name) | Self::Unset(name) | Self::Is(name, _) | Self::Contains(name, _) => name,
        }
    }

    fn described(self) -> String {
        match self {
            Self::Always => String::new(),
            Self::Set(name) => format!(" with {name}"),
            Self::Unset(name) => format!(" without {name}"),
            Self::Is(name, _) | Self::Contains(name, _) => format!(" with this {name}"),
        }
    }
}
