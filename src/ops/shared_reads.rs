//! Lets callers that ask at the same time share one request, without ever giving one a stale answer.

use std::collections::HashMap;
use std::hash::Hash;
use std::sync::{Arc, Weak};
use std::time::Instant;

use tokio::sync::Mutex;

/// The last answer, and the time before which a caller must have arrived to take it.
type Slot<T, E> = Mutex<Option<(Instant, Result<T, E>)>>;

pub struct SharedReads<K, T, E>(parking_lot::Mutex<HashMap<K, Weak<Slot<T, E>>>>);

impl<K, T, E> Default for SharedReads<K, T, E> {
    fn default() -> Self {
        Self(parking_lot::Mutex::default())
    }
}

impl<K: Clone + Eq + Hash, T: Clone, E: Clone> SharedReads<K, T, E> {
    /// The result of a `request` that began after this call did: its own, or that of a caller ahead in the queue.
    pub async fn read(&self, key: &K, request: impl Future<Output = Result<T, E>>) -> Result<T, E> {
        let (arrived, slot) = (Instant::now(), self.slot(key));
        let mut last = slot.lock().await;
        if let Some((_, answer)) = last.as_ref().filter(|(cutoff, _)| arrived < *cutoff) {
            return answer.clone();
        }
        let began = Instant::now();
        let answer = request.await;
        // A failure goes to all who waited, or they would sit out a second deadline.
        *last = Some((if answer.is_ok() { began } else { Instant::now() }, answer.clone()));
        answer
    }

    fn slot(&self, key: &K) -> Arc<Slot<T, E>> {
        let mut slots = self.0.lock();
        slots.get(key).and_then(Weak::upgrade).unwrap_or_else(|| {
            let slot = Arc::default();
            slots.retain(|_, slot| slot.strong_count() > 0);
            slots.insert(key.clone(), Arc::downgrade(&slot));
            slot
        })
    }
}

#[cfg(test)]
mod tests {
    use std::cell::Cell;
    use std::time::Duration;

    use futures::future::join_all;

    use super::*;

    /// The number of the request that answers each of four callers, who arrive while the first is under way.
    async fn answers(keys: [&str; 4], outcome: fn(u32) -> Result<u32, u32>) -> Vec<Result<u32, u32>> {
        let (reads, requests) = (SharedReads::default(), Cell::new(0));
        let request = async || {
            requests.set(requests.get() + 1);
            let number = requests.get();
            tokio::time::sleep(Duration::from_millis(5)).await;
            outcome(number)
        };
        join_all(keys.iter().map(|key| reads.read(key, request()))).await
    }

    #[tokio::test]
    async fn callers_share_the_next_request_and_never_one_that_has_begun() {
        assert_eq!(answers(["a"; 4], Ok).await, [1, 2, 2, 2].map(Ok));
        assert_eq!(answers(["a", "b", "a", "a"], Ok).await, [1, 2, 3, 3].map(Ok));
    }

    #[tokio::test]
    async fn a_failure_ends_every_wait() {
        assert_eq!(answers(["a"; 4], Err).await, [Err(1); 4]);
    }
}
