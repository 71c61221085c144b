//! A chart and values to manifests.
