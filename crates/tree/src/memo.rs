use std::sync::{PoisonError, RwLock};

use foldhash::HashMap;

use crate::Error;

/// Answers by path that are worked out once. Two threads may both work one out; the first to finish is kept.
pub struct Memo<T>(RwLock<HashMap<Box<str>, T>>);

impl<T> Default for Memo<T> {
    fn default() -> Self {
        Self(RwLock::default())
    }
}

impl<T: Clone> Memo<T> {
    pub fn known(&self, path: &str) -> Option<T> {
        self.0.read().unwrap_or_else(PoisonError::into_inner).get(path).cloned()
    }

    pub fn get(&self, path: &str, work_out: impl FnOnce() -> Result<T, Error>) -> Result<T, Error> {
        if let Some(known) = self.known(path) {
            return Ok(known);
        }
        let answer = work_out()?;
        Ok(self.0.write().unwrap_or_else(PoisonError::into_inner).entry(path.into()).or_insert(answer).clone())
    }
}
