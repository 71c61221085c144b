mod build;
mod cache;
mod completions;
mod context;
mod diff;
mod get;
mod init;
mod kustomize;
mod manual;
mod plan;
mod serve;
mod store;
mod template;
mod test;
mod why;

use std::process::ExitCode;

use crate::store::LeadingOptions;

// Deferred, so that only the flags of the command in use are set up.
#[derive(clap::Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Show what the working tree changes in the cluster, compared with its base
    Diff(Box<diff::Args>),
    /// Show what applying would change in the live cluster, from reads alone
    Plan(Box<plan::Args>),
    /// Print the objects that Flux would apply
    Build(Box<build::Args>),
    /// List Kustomizations, HelmReleases or images
    Get(Box<get::Args>),
    /// Check that everything renders, and would then be applied
    Test(Box<test::Args>),
    /// Say how the change reaches an object, or what a file feeds
    Why(Box<why::Args>),
    /// Write a .forelook.yaml, with a stub for each input that is missing
    Init(Box<init::Args>),
    /// Render one Helm chart, as `helm template` does
    Template(Box<template::Args>),
    /// Build one kustomization, as `kustomize build` does
    Kustomize(Box<kustomize::Args>),
    /// Look after the disk cache
    #[command(subcommand)]
    Cache(cache::Command),
    #[command(flatten)]
    Store(store::Command),
    /// Share the store with a team: an API, pages, and a registry of Releases
    Serve(Box<serve::Args>),
    /// Choose the server that the store's commands go to
    #[command(subcommand)]
    Context(context::Command),
    /// Print a script that completes commands and flags in a shell
    Completions(completions::Args),
    /// Write a manual page for each command
    Manual(manual::Args),
}

impl Command {
    pub fn run(self, leading: LeadingOptions) -> anyhow::Result<ExitCode> {
        match self {
            Self::Store(command) => command.run(leading).map(|()| ExitCode::SUCCESS),
            _ if leading.are_given() => anyhow::bail!("this command takes its flags after its name"),
            Self::Diff(args) => diff::run(*args),
            Self::Plan(args) => plan::run(*args),
            Self::Build(args) => build::run(*args),
            Self::Get(args) => get::run(*args),
            Self::Test(args) => test::run(*args),
            Self::Why(args) => why::run(*args),
            Self::Init(args) => init::run(*args),
            Self::Template(args) => template::run(*args),
            Self::Kustomize(args) => kustomize::run(*args),
            Self::Cache(command) => cache::run(command),
            Self::Serve(args) => serve::run(*args).map(|()| ExitCode::SUCCESS),
            Self::Context(command) => context::run(command).map(|()| ExitCode::SUCCESS),
            Self::Completions(args) => completions::run(args).map(|()| ExitCode::SUCCESS),
            Self::Manual(args) => manual::run(args).map(|()| ExitCode::SUCCESS),
        }
    }
}
