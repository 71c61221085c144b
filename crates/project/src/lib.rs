//! A tazuna.yaml to objects.
