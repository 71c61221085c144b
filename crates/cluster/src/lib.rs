//! Read access to a live cluster.
