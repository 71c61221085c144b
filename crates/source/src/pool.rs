//! Threads that wait on the network. They start when there is work and end when there is none.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};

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
