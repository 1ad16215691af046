//! Counts the steps of a template, with its loops and calls written out. Nothing can interrupt one while it runs.

use std::collections::BTreeMap;

use super::numbers::{Largest, Place};
use super::{MAX_DEPTH, OWN_PREFIX};
use crate::syntax::shown;

const MAX_STEPS: u64 = 100_000;
/// How often a `range` is taken to loop when only the data can tell.
const ASSUMED_ITEMS: u64 = 5;

pub enum Event {
    Steps(u64),
    Loop(Place),
    EndLoop,
    Call(String),
}

/// `named` holds the templates that `main` can call.
pub fn count(main: &[Event], named: &BTreeMap<String, Vec<Event>>, numbers: &Largest) -> Result<u64, String> {
    let steps = Counter { named, numbers, counted: BTreeMap::new() }.body(main, 0)?;
    if steps > MAX_STEPS {
        return Err(format!(
            "the template takes more than {MAX_STEPS} steps once its loops and calls are expanded; \
             range over less, or nest fewer ranges"
        ));
    }
    Ok(steps)
}

struct Counter<'a> {
    named: &'a BTreeMap<String, Vec<Event>>,
    numbers: &'a Largest,
    /// None while a template is being counted.
    counted: BTreeMap<&'a str, Option<u64>>,
}

impl<'a> Counter<'a> {
    fn body(&mut self, events: &'a [Event], depth: usize) -> Result<u64, String> {
        let (mut total, mut times, mut around) = (0_u64, 1_u64, Vec::new());
        for event in events {
            let steps = match event {
                Event::Steps(steps) => *steps,
                Event::Call(name) => self.call(name, depth + 1)?,
                Event::Loop(over) => {
                    around.push(times);
                    // A place that holds a small number at one time may hold a list at another.
                    let items = self.numbers.at(*over).unwrap_or(0).max(ASSUMED_ITEMS);
                    times = times.saturating_mul(items);
                    1
                }
                Event::EndLoop => {
                    times = around.pop().unwrap_or(1);
                    0
                }
            };
            total = total.saturating_add(times.saturating_mul(steps));
        }
        Ok(total)
    }

    fn call(&mut self, name: &'a str, depth: usize) -> Result<u64, String> {
        let recursion = || format!("template {} calls itself; use range instead", shown(name));
        if name.starts_with(OWN_PREFIX) {
            return Err(recursion());
        }
        if let Some(counted) = self.counted.get(name) {
            return counted.ok_or_else(recursion);
        }
        if depth > MAX_DEPTH {
            return Err(format!("templates call each other more than {MAX_DEPTH} deep; merge some of them"));
        }
        self.counted.insert(name, None);
        let steps = self.body(self.named.get(name).map_or(&[], Vec::as_slice), depth)?;
        self.counted.insert(name, Some(steps));
        Ok(steps)
    }
}
