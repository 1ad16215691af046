//! Follows the numbers written in a template to the places that they can reach, whatever the order of its actions.

use std::cmp::Reverse;
use std::collections::BTreeMap;

/// Something that holds a value: an operand, a variable or the dot.
#[derive(Clone, Copy, PartialEq)]
pub struct Place(usize);

#[derive(Default)]
pub struct Numbers<'a> {
    /// For each place, those that its value goes to.
    flows: Vec<Vec<Place>>,
    written: Vec<(u64, Place)>,
    variables: BTreeMap<&'a str, Place>,
    /// The dot of each named template.
    arguments: BTreeMap<String, Place>,
}

/// The largest written number that reaches each place.
pub struct Largest(Vec<Option<u64>>);

impl Largest {
    pub fn at(&self, place: Place) -> Option<u64> {
        self.0[place.0]
    }
}

impl<'a> Numbers<'a> {
    pub fn unknown(&mut self) -> Place {
        self.flows.push(Vec::new());
        Place(self.flows.len() - 1)
    }

    pub fn written(&mut self, number: u64) -> Place {
        let place = self.unknown();
        self.written.push((number, place));
        place
    }

    pub fn variable(&mut self, name: &'a str) -> Place {
        let unused = self.unknown();
        *self.variables.entry(name).or_insert(unused)
    }

    pub fn argument(&mut self, template: &str) -> Place {
        let unused = self.unknown();
        *self.arguments.entry(template.into()).or_insert(unused)
    }

    pub fn flow(&mut self, from: Place, to: Place) {
        self.flows[from.0].push(to);
    }

    pub fn largest(mut self) -> Largest {
        let mut largest = vec![None; self.flows.len()];
        // With the largest number first, no place needs a second visit.
        self.written.sort_by_key(|(number, _)| Reverse(*number));
        for (number, place) in self.written {
            let mut pending = vec![place];
            while let Some(Place(index)) = pending.pop() {
                if largest[index].is_none() {
                    largest[index] = Some(number);
                    pending.extend(&self.flows[index]);
                }
            }
        }
        Largest(largest)
    }
}
