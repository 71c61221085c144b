# This directory is a repository of its own, although it lies inside another.
root: true
kubeVersion: "1.34"
