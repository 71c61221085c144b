//! What Go's libraries do with numbers, regular expressions and versions.
