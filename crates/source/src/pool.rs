//! Threads that wait on the network. They start when there is work and end when there is none.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};

use crate::Error;
use crate::once::lock;

const MAX_THREADS: usize = 48;

/// Room for the deepest YAML that the parser allows.
const STACK_BYTES: usize = 16 << 20;

#[derive(Default)]
pub struct Pool(Arc<Mutex<Queue>>);

#[derive(Default)]
struct Queue {
    jobs: VecDeque<Box<dyn FnOnce() + Send>>,
    threads: usize,
}

impl Pool {
    pub fn run(&self, job: impl FnOnce() + Send + 'static) {
        let mut queue = lock(&self.0);
        queue.jobs.push_back(Box::new(job));
        if queue.threads == MAX_THREADS {
            return;
        }
        queue.threads += 1;
        drop(queue);
        let shared = self.0.clone();
        if std::thread::Builder::new().stack_size(STACK_BYTES).spawn(move || drain(&shared)).is_err() {
            drain(&self.0);
        }
    }
}

fn drain(shared: &Mutex<Queue>) {
    loop {
        let mut queue = lock(shared);
        let Some(job) = queue.jobs.pop_front() else {
            queue.threads -= 1;
            return;
        };
        drop(queue);
        job();
    }
}

/// Maps `items` in order, on at most `threads` threads of its own, since a job that waited for the pool could block it.
pub fn try_map<T: Sync, U: Send>(
    items: &[T],
    threads: usize,
    each: impl Fn(&T) -> Result<U, Error> + Sync,
) -> Result<Vec<U>, Error> {
    std::thread::scope(|scope| {
        let shares = items.chunks(items.len().div_ceil(threads).max(1));
        let workers: Vec<_> =
            shares.map(|share| scope.spawn(|| share.iter().map(&each).collect::<Result<Vec<_>, _>>())).collect();
        let mut results = Vec::with_capacity(items.len());
        for worker in workers {
            results.extend(worker.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))?);
        }
        Ok(results)
    })
}
