//! Whole commands, in one test binary. Edge cases belong to the libraries' tests.

mod kustomize;
mod support;
mod template;
