//! A kustomization to objects.
