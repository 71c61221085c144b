//! Two sets of objects to changes and reports.
