//! A thread for the handlers whose parsing would hold up the few threads that also answer the probes.
//!
//! There is one, and no pool, because the allocator keeps for each thread the most that it has ever used.

use futures::channel::mpsc::{self, UnboundedSender};
use futures::future::BoxFuture;
use futures::{FutureExt, StreamExt};
use tokio::runtime::Handle;

/// The thread ends when this is dropped.
pub struct Aside(UnboundedSender<BoxFuture<'static, ()>>);

impl Aside {
    pub fn start() -> std::io::Result<Self> {
        let (runtime, (sender, jobs)) = (Handle::current(), mpsc::unbounded());
        let work = move || runtime.block_on(jobs.for_each_concurrent(None, |job| job));
        std::thread::Builder::new().name("large-requests".into()).spawn(work)?;
        Ok(Self(sender))
    }

    /// Like any future, `work` ends when its caller has left.
    pub async fn run<T: Send + 'static>(&self, work: impl Future<Output = T> + Send + 'static) -> T {
        let (job, outcome) = work.remote_handle();
        // The thread outlives this sender, because a job's panic is passed to its caller.
        let _ = self.0.unbounded_send(job.boxed());
        outcome.await
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn work_that_blocks_leaves_the_runtime_free() {
        let (aside, (sender, receiver)) = (Aside::start().unwrap(), std::sync::mpsc::channel());
        let (received, sent) = tokio::join!(aside.run(async move { receiver.recv() }), async { sender.send(7) });
        assert_eq!((received, sent), (Ok(7), Ok(())));
    }
}
