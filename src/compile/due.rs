//! The entries that wait to be compiled.

use std::collections::BTreeMap;

use super::entry::EntryId;

/// A place in the queue.
pub type Ticket = u64;

#[derive(Default)]
pub struct Due {
    tickets: BTreeMap<EntryId, Ticket>,
    issued: Ticket,
}

impl Due {
    /// An entry that waits already keeps its place.
    pub fn extend(&mut self, entries: impl IntoIterator<Item = EntryId>) {
        for id in entries {
            self.issued += 1;
            self.tickets.entry(id).or_insert(self.issued);
        }
    }

    pub fn remove(&mut self, id: &EntryId) {
        self.tickets.remove(id);
    }

    pub fn contains(&self, id: &EntryId) -> bool {
        self.tickets.contains_key(id)
    }

    pub fn is_empty(&self) -> bool {
        self.tickets.is_empty()
    }

    pub fn last_ticket(&self) -> Ticket {
        self.issued
    }

    /// Whether this ticket and all before it have been served.
    pub fn has_served(&self, ticket: Ticket) -> bool {
        self.tickets.values().all(|waiting| *waiting > ticket)
    }

    /// The main file first, since the others are compiled to suit it, and then in order of arrival.
    pub fn in_order(&self) -> Vec<EntryId> {
        let mut order: Vec<_> = self.tickets.iter().collect();
        order.sort_by_key(|(id, ticket)| (**id != EntryId::Main, **ticket));
        order.into_iter().map(|(id, _)| id.clone()).collect()
    }

    /// One entry of each owner in turn, so that nobody waits behind another's backlog.
    pub fn in_turns(&self) -> Vec<EntryId> {
        let mut seen = BTreeMap::new();
        let mut order = self.in_order();
        order.sort_by_cached_key(|id| *seen.entry(id.owner()).and_modify(|count| *count += 1).or_insert(0usize));
        order
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::compile::testing::rule;

    #[test]
    fn a_backlog_delays_only_its_owner() {
        let mut due = Due::default();
        due.extend([rule("a", 2), rule("a", 1), rule("a", 2), rule("b", 0), EntryId::Main]);
        assert_eq!(due.in_order(), [EntryId::Main, rule("a", 2), rule("a", 1), rule("b", 0)]);
        assert_eq!(due.in_turns(), [EntryId::Main, rule("a", 2), rule("b", 0), rule("a", 1)]);
        due.remove(&rule("a", 2));
        assert_eq!([1, 2].map(|ticket| due.has_served(ticket)), [true, false]);
    }
}
