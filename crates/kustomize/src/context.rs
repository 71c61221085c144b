//! What all the kustomizations of one build share.

use crate::limits::Budget;
use crate::openapi::OpenApi;
use crate::{Host, Options};

pub struct Context<'a> {
    pub options: &'a Options,
    pub host: &'a dyn Host,
    pub openapi: OpenApi,
    pub budget: Budget,
}

impl<'a> Context<'a> {
    pub fn new(options: &'a Options, host: &'a dyn Host) -> Self {
        Self { options, host, openapi: OpenApi::default(), budget: Budget::default() }
    }
}
