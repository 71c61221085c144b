//! Work beside other work, on the client's runtime.

use futures_util::StreamExt;

/// Requests in flight, each on a connection of its own.
pub(crate) const CONCURRENCY: usize = 16;

/// Not on rayon's threads, all of which may be waiting for us.
pub(crate) async fn in_background<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> T {
    tokio::task::spawn_blocking(work).await.unwrap_or_else(|error| std::panic::resume_unwind(error.into_panic()))
}

/// Runs many jobs and gives their results in order. Only a few exist at a time, as each future takes kilobytes.
pub(crate) async fn concurrently<F: Future>(jobs: impl IntoIterator<Item = F>) -> Vec<F::Output> {
    let numbered = jobs.into_iter().enumerate().map(|(index, job)| async move { (index, job.await) });
    let mut results: Vec<_> = futures_util::stream::iter(numbered).buffer_unordered(2 * CONCURRENCY).collect().await;
    results.sort_unstable_by_key(|(index, _)| *index);
    results.into_iter().map(|(_, result)| result).collect()
}
