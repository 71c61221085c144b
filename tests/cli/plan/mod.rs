//! `forelook plan`. The tests that are ignored by default share one real API server, each in its own namespace.

mod access;
mod bad_input;
mod comparison;
mod first_use;
mod kustomizations;
mod project;
mod releases;
mod space;
mod support;
mod trust;
