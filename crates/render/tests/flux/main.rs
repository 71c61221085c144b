//! Whole repositories, held in memory, rendered as Flux would render them.

mod checks;
mod discovery;
mod graph;
mod kustomizations;
mod operator;
mod releases;
mod secrets;
mod sources;
mod support;
