//! Recent answers of the API server.

use std::collections::HashMap;
use std::time::Instant;

use parking_lot::Mutex;
use ring::digest::{SHA256, digest};

const CAPACITY: usize = 4096;

/// Questions are kept as hashes, so that no token stays in memory and each takes the same room.
pub struct Cache<V>(Mutex<HashMap<Vec<u8>, (Instant, V)>>);

impl<V> Default for Cache<V> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

fn key(question: &str) -> Vec<u8> {
    digest(&SHA256, question.as_bytes()).as_ref().to_vec()
}

impl<V: Clone> Cache<V> {
    pub fn get(&self, question: &str, now: Instant) -> Option<V> {
        self.0.lock().get(&key(question)).filter(|(until, _)| now < *until).map(|(_, answer)| answer.clone())
    }

    /// Whether there is an answer, even one that has expired.
    pub fn has_seen(&self, question: &str) -> bool {
        self.0.lock().contains_key(&key(question))
    }

    pub fn put(&self, question: &str, answer: V, until: Instant) {
        let mut answers = self.0.lock();
        // Answers last seconds, so starting afresh costs each caller one review.
        if answers.len() >= CAPACITY {
            answers.clear();
        }
        answers.insert(key(question), (until, answer));
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::time::Duration;

    #[test]
    fn answers_expire_and_are_bounded() {
        let (cache, now) = (Cache::default(), Instant::now());
        let until = now + Duration::from_secs(1);
        for number in 0..3 * CAPACITY {
            cache.put(&number.to_string(), number, until);
            assert!(cache.0.lock().len() <= CAPACITY);
        }
        cache.put("a", 1, until);
        assert_eq!((cache.get("a", now), cache.get("a", until), cache.get("b", now)), (Some(1), None, None));
        assert_eq!((cache.has_seen("a"), cache.has_seen("b")), (true, false));
    }
}
