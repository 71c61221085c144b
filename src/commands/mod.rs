mod build;
mod cache;
mod diff;
mod kustomize;
mod template;

use std::process::ExitCode;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Show what the working tree changes in the cluster, compared with its base
    Diff(Box<diff::Args>),
    /// Print the objects that Flux would apply
    Build(Box<build::Args>),
    /// Render one Helm chart, as `helm template` does
    Template(Box<template::Args>),
    /// Build one kustomization, as `kustomize build` does
    Kustomize(Box<kustomize::Args>),
    /// Look after the disk cache
    #[command(subcommand)]
    Cache(cache::Command),
}

impl Command {
    pub fn run(self) -> anyhow::Result<ExitCode> {
        match self {
            Self::Diff(args) => diff::run(*args),
            Self::Build(args) => build::run(*args),
            Self::Template(args) => template::run(*args),
            Self::Kustomize(args) => kustomize::run(*args),
            Self::Cache(command) => cache::run(command),
        }
    }
}
