//! `-f` and the `--set` family.

use std::io::Read;

use anyhow::Context;
use forelook_helm::Error;
use forelook_helm::values::{self, SetAs};
use forelook_source::{Request, Sources};
use forelook_tree::Bytes;
use forelook_yaml::Map;

use super::locate::is_web_address;

#[derive(clap::Args)]
#[group(id = "value-flags")]
pub struct Args {
    /// A file or URL of values, or `-` for standard input. Later ones win
    #[arg(short = 'f', long, value_name = "FILE", value_delimiter = ',')]
    values: Vec<String>,

    /// Set values, as in `a.b=1,c[0]=x`
    #[arg(long, value_name = "KEY=VALUE")]
    set: Vec<String>,

    /// Like --set, but every value is a string
    #[arg(long, value_name = "KEY=VALUE")]
    set_string: Vec<String>,

    /// Like --set, but every value is JSON. A JSON object alone is merged in
    #[arg(long, value_name = "KEY=JSON")]
    set_json: Vec<String>,

    /// Like --set, but every value is the content of a file
    #[arg(long, value_name = "KEY=FILE")]
    set_file: Vec<String>,

    /// Set one string, in which nothing is special
    #[arg(long, value_name = "KEY=TEXT")]
    set_literal: Vec<String>,
}

impl Args {
    /// As in Helm, the kind of flag decides the order, not its place on the command line.
    pub fn merged(&self, sources: &Sources) -> anyhow::Result<Map> {
        let mut merged = Map::new();
        for file in self.values.iter().filter(|file| !file.is_empty()) {
            values::merge(&mut merged, &values::read(&printable(file), read(file, sources)?)?);
        }
        let read_text = |file: &str| read_text(file, sources).map_err(|error| Error::new(format!("{error:#}")));
        for (flag, all, mode) in [
            ("--set-json", &self.set_json, SetAs::Json),
            ("--set", &self.set, SetAs::Typed),
            ("--set-string", &self.set_string, SetAs::String),
            ("--set-file", &self.set_file, SetAs::File(&read_text)),
            ("--set-literal", &self.set_literal, SetAs::Literal),
        ] {
            for assignments in all {
                values::set(&mut merged, assignments, mode)
                    .map_err(|error| anyhow::anyhow!("invalid {flag}: {error}"))?;
            }
        }
        Ok(merged)
    }
}

/// A URL may hold a password.
fn printable(file: &str) -> String {
    if is_web_address(file) { Request::url(file).target.to_string() } else { file.into() }
}

/// Values hold only text, and any repair of other bytes would reach the output unseen.
fn read_text(file: &str, sources: &Sources) -> anyhow::Result<String> {
    let text = String::from_utf8(read(file, sources)?.into()).ok();
    text.with_context(|| format!("`{}` is not UTF-8; save it as UTF-8, or give it in base64", printable(file)))
}

fn read(file: &str, sources: &Sources) -> anyhow::Result<Bytes> {
    if is_web_address(file) {
        return Ok(sources.fetch(&Request::url(file))?.bytes().clone());
    }
    if file.trim() != "-" {
        return Ok(fs_err::read(file)?.into());
    }
    let mut content = Vec::new();
    std::io::stdin().read_to_end(&mut content).context("cannot read standard input")?;
    Ok(content.into())
}
