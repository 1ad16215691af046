//! The variables that are in scope.

use std::collections::BTreeMap;

#[derive(Default)]
pub struct Variables<'a> {
    /// In the order of their declarations.
    names: Vec<&'a str>,
    /// Where each name is in `names`.
    positions: BTreeMap<&'a str, Vec<usize>>,
}

impl<'a> Variables<'a> {
    pub fn count(&self) -> usize {
        self.names.len()
    }

    pub fn declare(&mut self, name: &'a str) {
        self.positions.entry(name).or_default().push(self.names.len());
        self.names.push(name);
    }

    /// Forgets all but the first `count`.
    pub fn truncate(&mut self, count: usize) {
        for name in self.names.drain(count..) {
            self.positions.entry(name).or_default().pop();
        }
    }

    /// Whether `name` is among those after the first `count`.
    pub fn has_after(&self, count: usize, name: &str) -> bool {
        self.positions.get(name).and_then(|positions| positions.last()).is_some_and(|last| *last >= count)
    }
}
