//! Whole commands, in one test binary. Edge cases belong to the libraries' tests.

mod cache;
mod kustomize;
mod support;
mod template;
