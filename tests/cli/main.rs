//! Whole commands, in one test binary. Edge cases belong to the libraries' tests.

mod base;
mod build;
mod cache;
mod diff;
#[cfg(unix)]
mod docs;
mod durability;
#[cfg(target_os = "linux")]
mod endings;
mod example;
mod first_steps;
mod for_apply;
mod kustomize;
mod plan;
mod project;
mod saved_files;
mod secrets;
mod served;
mod store;
mod support;
mod template;
mod traces;
