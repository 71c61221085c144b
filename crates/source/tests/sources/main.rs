//! Every test starts the servers that it needs, on loopback. Those under `servers` need real programs installed.

mod artifact;
mod bucket;
mod bundle;
mod cache;
mod flux;
mod generate;
mod git;
mod helm;
mod http;
mod oci;
mod servers;
mod support;
