//! What applying a render would make of a live cluster.
