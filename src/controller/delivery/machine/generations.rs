//! Follows a generation of the spec from its arrival until the replicas have it.

use crate::compile::versions::{Due, Publication, Ticket};

#[derive(Default)]
pub struct Generations {
    /// The spec's generation, and the last place in the queue that it made due.
    current: (i64, Ticket),
    /// The first publication that has all of it.
    carried_by: Option<Publication>,
    /// Whether all that was due at the start has been compiled.
    has_compiled_all: bool,
    first_ticket: Option<Ticket>,
    /// Every serving replica was seen to load it.
    pub loaded: i64,
    /// Every serving replica that can be asked was seen to load it.
    pub delivered: i64,
}

impl Generations {
    pub fn expect(&mut self, generation: i64, due: &Due) {
        self.current = (generation, due.last_ticket());
        self.carried_by = None;
        self.first_ticket.get_or_insert(due.last_ticket());
    }

    pub fn has_compiled_all(&self) -> bool {
        self.has_compiled_all
    }

    pub fn published(&mut self, publication: Publication, due: &Due, is_main_in: bool) {
        self.has_compiled_all = self.has_compiled_all || self.first_ticket.is_some_and(|ticket| due.has_served(ticket));
        if !is_main_in {
            self.carried_by = None;
        } else if self.carried_by.is_none() && due.has_served(self.current.1) {
            self.carried_by = Some(publication);
        }
    }

    /// Takes in the last publications that were loaded and delivered.
    pub fn reached(&mut self, loaded: Publication, delivered: Publication) {
        let Some(carrier) = self.carried_by else { return };
        if loaded >= carrier {
            self.loaded = self.current.0;
        }
        if delivered >= carrier {
            self.delivered = self.current.0;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::compile::EntryId;

    #[test]
    fn a_generation_is_loaded_with_the_first_publication_that_has_all_of_it() {
        let (mut generations, mut due) = (Generations::default(), Due::default());
        due.extend([EntryId::Main]);
        generations.expect(7, &due);
        generations.published(10, &due, true);
        due.remove(&EntryId::Main);
        generations.published(20, &due, false);
        generations.published(30, &due, true);
        generations.published(40, &due, true);
        generations.reached(29, 30);
        assert_eq!((generations.loaded, generations.delivered), (0, 7));
        generations.reached(30, 30);
        assert_eq!(generations.loaded, 7);
    }
}
