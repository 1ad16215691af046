//! The spec in the making, and the reading of an old object into it.
//!
//! A field leaves a [`Reading`] only together with its verdict, and what is left at the end is reported. So none can be
//! dropped in silence.

use serde_json::{Value, json};

use super::manifest::Manifest;
use super::report::{DEFAULT, Report, Verdict};
use crate::model::cluster::ClusterId;
use crate::model::component::Component;
use crate::model::object::text;
use crate::syntax::decode::join;
use crate::syntax::strategic_merge;

pub const UNKNOWN: &str = "import doesn't know this field, or a value of this type; look for its like in the spec";

pub struct Draft {
    pub id: ClusterId,
    /// As JSON, which keeps the spelling of durations and sizes.
    pub spec: Value,
    pub copies: Vec<Value>,
    /// The old ones whose hosts the new cluster takes.
    pub ingresses: Vec<String>,
    pub report: Report,
}

/// The fields of one old object that have no verdict yet.
pub struct Reading<'a> {
    pub draft: &'a mut Draft,
    pub component: Component,
    subject: String,
    base: String,
    rest: Value,
}

/// What becomes of a field, unless it is false or empty.
#[derive(Clone, Copy)]
pub enum Rule {
    /// The field of the same name in the component's section.
    Same,
    To(&'static str),
    /// The field of the same name in its pod template.
    Pod,
    Flag(&'static str),
    NotNeeded(&'static str),
    NotCarried(&'static str),
}

/// Each row has the names of fields, with spaces between them.
pub type Table<'a> = &'a [(&'a str, Rule)];

pub fn section(component: Component) -> &'static str {
    match component {
        Component::ThanosRuler => "thanos.ruler",
        _ => component.facts().program.and_then(|program| program.facts().section).map_or("", |section| section.path),
    }
}

impl Draft {
    pub fn new(id: ClusterId) -> Self {
        Self { id, spec: json!({}), copies: Vec::new(), ingresses: Vec::new(), report: Report::default() }
    }

    pub fn get(&self, path: &str) -> &Value {
        path.split('.').fold(&self.spec, |value, name| &value[name])
    }

    pub fn slot(&mut self, path: &str) -> &mut Value {
        path.split('.').fold(&mut self.spec, |value, name| {
            if !value.is_object() {
                *value = json!({});
            }
            &mut value[name]
        })
    }

    pub fn set(&mut self, path: &str, value: impl serde::Serialize) {
        *self.slot(path) = json!(value);
    }

    /// Adds to a list, unless it has the item.
    pub fn push(&mut self, path: &str, item: impl serde::Serialize) {
        match (self.slot(path), json!(item)) {
            (Value::Array(list), item) if list.contains(&item) => {}
            (Value::Array(list), item) => list.push(item),
            (absent, item) => *absent = json!([item]),
        }
    }

    /// Reads an object's `spec`.
    pub fn read(&mut self, object: &Manifest, component: Component, read: impl FnOnce(&mut Reading)) {
        let (subject, base) = (object.to_string(), "spec".to_owned());
        let mut reading = Reading { draft: self, component, subject, base, rest: object.spec().clone() };
        read(&mut reading);
        reading.give_up(UNKNOWN);
    }
}

impl Reading<'_> {
    pub fn peek(&self, field: &str) -> &Value {
        field.split('.').fold(&self.rest, |value, name| &value[name])
    }

    fn remove(&mut self, field: &str) -> Option<Value> {
        let (parent, name) = field.rsplit_once('.').unwrap_or(("", field));
        let mut parents = parent.split('.').filter(|name| !name.is_empty());
        let parent = parents.try_fold(&mut self.rest, |value, name| value.get_mut(name))?;
        parent.as_object_mut()?.remove(name).filter(|value| !value.is_null())
    }

    /// Gives a field that is set its verdict, and returns it.
    pub fn settle(&mut self, field: &str, verdict: Verdict, remark: impl Into<String>) -> Option<Value> {
        let value = self.remove(field)?;
        self.note(field, verdict, remark);
        Some(value)
    }

    /// A further verdict, on a part of a field that has been taken.
    pub fn note(&mut self, field: &str, verdict: Verdict, remark: impl Into<String>) {
        let field = if field.is_empty() { self.base.clone() } else { format!("{}.{field}", self.base) };
        self.draft.report.add(&self.subject, &field, verdict, remark);
    }

    /// The caller carries it to `target`. A value of another type than `fits` asks for stays, and is reported.
    pub fn take(&mut self, field: &str, fits: fn(&Value) -> bool, target: &str) -> Option<Value> {
        self.skip_if(field, is_blank);
        fits(self.peek(field)).then(|| self.settle(field, Verdict::Carried, target))?
    }

    pub fn carry(&mut self, field: &str, target: &str) {
        if let Some(value) = self.take(field, |_| true, target) {
            self.draft.set(target, value);
        }
    }

    pub fn not_needed(&mut self, field: &str, why: &str) {
        self.settle(field, Verdict::NotNeeded, why);
    }

    pub fn not_carried(&mut self, field: &str, advice: &str) {
        self.skip_if(field, is_blank);
        self.settle(field, Verdict::NotCarried, advice);
    }

    pub fn skip_if(&mut self, field: &str, is_default: impl Fn(&Value) -> bool) {
        if is_default(self.peek(field)) {
            self.not_needed(field, DEFAULT);
        }
    }

    /// Takes a map of fields to the values that need no saying.
    pub fn skip_defaults(&mut self, defaults: &Value) {
        for (field, default) in defaults.as_object().into_iter().flatten() {
            self.skip_if(field, |value| value == default);
        }
    }

    pub fn apply(&mut self, table: Table) {
        for (fields, rule) in table {
            fields.split_whitespace().for_each(|field| self.apply_rule(field, *rule));
        }
    }

    fn apply_rule(&mut self, field: &str, rule: Rule) {
        match rule {
            Rule::Same => self.carry(field, &self.own(field)),
            Rule::To(target) => self.carry(field, target),
            Rule::Pod => self.carry(field, &self.own(&join("podTemplate.spec", field))),
            Rule::Flag(flag) => {
                let is_scalar = |value: &Value| !value.is_array() && !value.is_object();
                match self.take(field, is_scalar, &self.own("extraArgs")) {
                    Some(Value::Bool(_)) => self.add_flag(format!("--{flag}")),
                    Some(value) => self.add_flag(format!("--{flag}={}", scalar(&value))),
                    None => {}
                }
            }
            Rule::NotNeeded(why) => self.not_needed(field, why),
            Rule::NotCarried(advice) => self.not_carried(field, advice),
        }
    }

    /// Reads a map.
    pub fn inside(&mut self, field: &str, read: impl FnOnce(&mut Reading)) {
        self.skip_if(field, is_blank);
        if let Some(map) = self.peek(field).is_object().then(|| self.remove(field)).flatten() {
            self.part(field, map, read);
        }
    }

    /// Reads each item of a list. An item goes by its name, if it has one.
    pub fn each(&mut self, field: &str, mut read: impl FnMut(&mut Reading)) {
        self.skip_if(field, is_blank);
        let Some(Value::Array(list)) = self.peek(field).is_array().then(|| self.remove(field)).flatten() else {
            return;
        };
        for (index, item) in list.into_iter().enumerate() {
            let name = item["name"].as_str().map_or(index.to_string(), String::from);
            self.part(&format!("{field}[{name}]"), item, &mut read);
        }
    }

    fn part(&mut self, field: &str, rest: Value, read: impl FnOnce(&mut Reading)) {
        let (subject, base) = (self.subject.clone(), format!("{}.{field}", self.base));
        let mut part = Reading { draft: self.draft, component: self.component, subject, base, rest };
        read(&mut part);
        part.give_up(UNKNOWN);
    }

    /// Gives all that is left one verdict, and returns it.
    pub fn whole(&mut self, verdict: Verdict, remark: impl Into<String>) -> Value {
        self.note("", verdict, remark);
        self.rest.take()
    }

    /// Reports each field that is left as not needed.
    pub fn not_needed_any(&mut self, why: &str) {
        let names = Vec::from_iter(self.rest.as_object().into_iter().flat_map(|fields| fields.keys().cloned()));
        names.iter().for_each(|name| self.not_needed(name, why));
    }

    /// Reports each field that is left as not carried.
    pub fn give_up(&mut self, advice: &str) {
        match self.rest.take() {
            Value::Null => {}
            Value::Object(fields) => {
                for (name, value) in fields.iter().filter(|(_, value)| !value.is_null()) {
                    let (verdict, remark) = if is_blank(value) && advice != UNKNOWN {
                        (Verdict::NotNeeded, DEFAULT)
                    } else {
                        (Verdict::NotCarried, advice)
                    };
                    self.note(&join("", name), verdict, remark);
                }
            }
            _ => self.note("", Verdict::NotCarried, advice),
        }
    }

    /// For what tells an item from the others, and is part of its name in the report.
    pub fn name(&mut self) -> String {
        self.remove("name").map(|name| scalar(&name)).unwrap_or_default()
    }

    /// The path of a field of the component's section.
    pub fn own(&self, field: &str) -> String {
        format!("{}.{field}", section(self.component))
    }

    pub fn add_flag(&mut self, flag: String) {
        let path = self.own("extraArgs");
        self.draft.push(&path, flag);
    }

    /// Merges into the spec of the component's pod template.
    pub fn patch_pod(&mut self, patch: &Value) {
        let path = self.own("podTemplate.spec");
        strategic_merge::merge(self.draft.slot(&path), patch);
    }

    pub fn patch_container(&mut self, name: &str, field: &str, value: Value) {
        self.patch_pod(&json!({"containers": [{"name": name, field: value}]}));
    }

    pub fn warn(&mut self, warning: impl Into<String>) {
        self.draft.report.warn(warning);
    }
}

pub fn is_blank(value: &Value) -> bool {
    [json!(false), json!(""), json!([]), json!({})].contains(value)
}

/// As it would stand in a flag.
pub fn scalar(value: &Value) -> String {
    if value.is_string() { text(value).to_owned() } else { value.to_string() }
}
