//! A Flux repository to objects.
