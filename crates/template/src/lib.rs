//! Go templates and Sprig.
