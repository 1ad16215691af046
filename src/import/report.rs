//! What has become of each field and object. It names them, and shows no value that could be a secret.

use std::collections::BTreeMap;
use std::fmt::Display;

pub const DEFAULT: &str = "it repeats the default";

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Verdict {
    Carried,
    NotNeeded,
    NotCarried,
}

#[derive(Clone)]
pub struct Entry {
    /// The old object.
    pub subject: String,
    /// Empty for the whole of it.
    pub field: String,
    pub verdict: Verdict,
    /// Where it went, why it is not needed, or what to do.
    pub remark: String,
}

#[derive(Default)]
pub struct Report {
    pub entries: Vec<Entry>,
    warnings: Vec<String>,
}

impl Report {
    pub fn add(&mut self, subject: impl Display, field: &str, verdict: Verdict, remark: impl Into<String>) {
        self.entries.push(Entry { subject: subject.to_string(), field: field.into(), verdict, remark: remark.into() });
    }

    pub fn warn(&mut self, warning: impl Into<String>) {
        let warning = warning.into();
        if !self.warnings.contains(&warning) {
            self.warnings.push(warning);
        }
    }

    /// For a part of the new spec that has been taken out again. `name` is its own, if it is an item that has one.
    pub fn withdraw(&mut self, path: &str, name: &str, why: &str) {
        let (item, mut wholes, mut is_named) = (format!("[{name}]"), Vec::new(), false);
        for entry in self.entries.iter_mut().filter(|entry| entry.verdict == Verdict::Carried) {
            let is_item =
                path.rsplit_once('[').is_some_and(|(list, _)| list == entry.remark) && entry.field.contains(&item);
            if is_item || is_within(&entry.remark, path) {
                (entry.verdict, entry.remark, is_named) = (Verdict::NotCarried, why.to_owned(), true);
            } else if is_within(path, &entry.remark) {
                wholes.push(entry.clone());
            }
        }
        let closest = wholes.iter().map(|whole| whole.remark.len()).max();
        wholes.retain(|whole| Some(whole.remark.len()) == closest);
        let remark = format!("{path} is left out: {why}");
        match &wholes[..] {
            _ if is_named => {}
            [whole] => self.add(&whole.subject, &format!("a part of {}", whole.field), Verdict::NotCarried, remark),
            [whole, ..] => self.add(
                &whole.subject,
                &format!("a part of what went to {}", whole.remark),
                Verdict::NotCarried,
                remark,
            ),
            [] => self.warn(remark),
        }
    }

    pub fn lines(&self) -> Vec<String> {
        let (of_fields, of_objects): (Vec<_>, Vec<_>) = self.entries.iter().partition(|entry| !entry.field.is_empty());
        let (mut subjects, mut places) = (Vec::<Vec<&Entry>>::new(), BTreeMap::new());
        for entry in of_fields {
            let place = *places.entry(&entry.subject).or_insert(subjects.len());
            subjects.resize_with(subjects.len().max(place + 1), Vec::new);
            subjects[place].push(entry);
        }
        let mut lines = Vec::new();
        for entries in subjects {
            lines.extend(section(&entries[0].subject, &entries, |entry| &entry.field));
        }
        lines.extend(section("Whole objects", &of_objects, |entry| &entry.subject));
        if !self.warnings.is_empty() {
            lines.push("Warnings".into());
            lines.extend(self.warnings.iter().map(|warning| format!("  warning: {warning}")));
            lines.push(String::new());
        }
        let count = |verdict| self.entries.iter().filter(|entry| entry.verdict == verdict).count();
        let [carried, needless, lost] = [Verdict::Carried, Verdict::NotNeeded, Verdict::NotCarried].map(count);
        lines.extend([format!("{carried} carried over, {needless} not needed, {lost} not carried."), String::new()]);
        lines
    }
}

/// Whether `path` is `parent`, or a field or an item inside it.
pub fn is_within(path: &str, parent: &str) -> bool {
    path.strip_prefix(parent).is_some_and(|rest| rest.is_empty() || rest.starts_with(['.', '[']))
}

/// Those with the same remark share a line.
fn section(title: &str, entries: &[&Entry], name: impl Fn(&Entry) -> &str) -> Vec<String> {
    let mut groups: BTreeMap<(Verdict, &str), Vec<&str>> = BTreeMap::new();
    for entry in entries {
        groups.entry((entry.verdict, &entry.remark)).or_default().push(name(entry));
    }
    let mut groups = Vec::from_iter(groups);
    groups.sort_by_key(|((verdict, _), names)| (*verdict, names[0]));
    let lines = groups.into_iter().map(|((verdict, remark), names)| match (verdict, names.join(", ")) {
        (Verdict::Carried, names) => format!("  carried over  {names} -> {remark}"),
        (Verdict::NotNeeded, names) => format!("  not needed    {names}: {remark}"),
        (Verdict::NotCarried, names) => format!("  not carried   {names}: {remark}"),
    });
    if entries.is_empty() {
        Vec::new()
    } else {
        [title.to_owned()].into_iter().chain(lines).chain([String::new()]).collect()
    }
}
