//! Projects in memory, with their sources on loopback.

mod file;
mod helmfile;
mod oras;
mod saved;
mod secrets;
mod spans;
mod support;
