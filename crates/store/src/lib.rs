//! Spaces, Units and their revisions, in SQL.
