//! Lists of producers or images, as tables, names, YAML or JSON.

use forelook_diff::terminal_safe;
use forelook_yaml::json::{self, Format};
use forelook_yaml::{Map, Value};
use unicode_width::UnicodeWidthStr;

const COLUMN_GAP: usize = 4;

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum ListFormat {
    Table,
    Yaml,
    Json,
    Name,
}

/// The rows of one kind, and which of their fields to show.
pub struct Table {
    pub kind: &'static str,
    pub columns: &'static [&'static str],
}

pub struct Listing<'l> {
    /// With none, the rows are images.
    pub tables: &'l [Table],
    /// Each cluster's rows.
    pub groups: Vec<(&'l str, Vec<Value>)>,
    pub names_clusters: bool,
}

impl Listing<'_> {
    pub fn print(&self, format: ListFormat) -> anyhow::Result<()> {
        crate::output::print(match format {
            ListFormat::Json => json::to_string(&self.tree(), Format::PRETTY) + "\n",
            ListFormat::Yaml => self.groups.iter().map(|(cluster, rows)| self.yaml(cluster, rows)).collect(),
            ListFormat::Name => {
                self.rows().map(|(cluster, row)| aligned(&[self.cells(cluster, row, &["name"])])).collect()
            }
            ListFormat::Table if self.tables.is_empty() => self.table(&["image"], |_| true),
            ListFormat::Table => {
                let tables =
                    self.tables.iter().map(|table| self.table(table.columns, |row| row["kind"].text() == table.kind));
                tables.filter(|text| !text.is_empty()).collect::<Vec<_>>().join("\n")
            }
        })
    }

    fn rows(&self) -> impl Iterator<Item = (&str, &Value)> {
        self.groups.iter().flat_map(|(cluster, rows)| rows.iter().map(move |row| (*cluster, row)))
    }

    fn tree(&self) -> Value {
        let field = if self.tables.is_empty() { "images" } else { "documents" };
        match self.names_clusters {
            true => self
                .groups
                .iter()
                .map(|(cluster, rows)| Map::from([("cluster", (*cluster).into()), (field, rows.clone().into())]).into())
                .collect(),
            false => self.rows().map(|(_, row)| row.clone()).collect(),
        }
    }

    fn yaml(&self, cluster: &str, rows: &[Value]) -> String {
        let heading = if self.names_clusters { cluster_comment(cluster) } else { String::new() };
        let documents = if self.tables.is_empty() && !rows.is_empty() { &[rows.to_vec().into()] } else { rows };
        documents.iter().fold(heading, |text, document| text + "---\n" + &forelook_yaml::to_yaml(document))
    }

    fn cells(&self, cluster: &str, row: &Value, columns: &[&str]) -> Vec<String> {
        let cell = |column: &&str| match row.as_str() {
            Some(image) => image.into(),
            None if *column == "name" && self.tables.len() > 1 => {
                format!("{}/{}", row["kind"].text(), row["name"].text())
            }
            None => row[column].text().into(),
        };
        self.names_clusters.then(|| cluster.to_owned()).into_iter().chain(columns.iter().map(cell)).collect()
    }

    fn table(&self, columns: &[&str], has: impl Fn(&Value) -> bool) -> String {
        let header = self
            .names_clusters
            .then_some(&"cluster")
            .into_iter()
            .chain(columns)
            .map(|column| column.to_uppercase())
            .collect();
        let rows = self.rows().filter(|(_, row)| has(row)).map(|(cluster, row)| self.cells(cluster, row, columns));
        let lines: Vec<_> = [header].into_iter().chain(rows).collect();
        if lines.len() > 1 { aligned(&lines) } else { String::new() }
    }
}

pub fn cluster_comment(name: &str) -> String {
    format!("# Cluster: {}\n", one_line(name))
}

/// Text from the repository, made safe to print as part of a line.
pub fn one_line(text: &str) -> String {
    terminal_safe(text).replace(['\n', '\t'], " ")
}

/// Lines of cells in padded columns.
pub fn aligned(lines: &[Vec<String>]) -> String {
    let lines: Vec<Vec<String>> = lines.iter().map(|cells| cells.iter().map(|cell| one_line(cell)).collect()).collect();
    let width = |column: usize| {
        lines.iter().filter_map(|cells| cells.get(column)).map(|cell| cell.width()).max().unwrap_or(0) + COLUMN_GAP
    };
    let widths: Vec<usize> = (0..lines.iter().map(Vec::len).max().unwrap_or(0)).map(width).collect();
    let padded = |cells: &Vec<String>| {
        let gaps = cells.iter().zip(&widths).map(|(cell, width)| cell.clone() + &" ".repeat(width - cell.width()));
        gaps.collect::<String>().trim_end().to_owned() + "\n"
    };
    lines.iter().map(padded).collect()
}
