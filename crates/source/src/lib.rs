//! Registries, Helm repositories and Git remotes to trees, through a disk cache.
