//! Each figure in the limits of `docs/trust.md` links to a crate, and has the name of its constant as the title.

use forelook_tree::Files;
use pulldown_cmark::{Event, Tag, TagEnd};
use regex::Regex;

use super::page::{Page, root};

/// A figure such as `20,000`, `30 million` or `64 MiB`.
fn figure(text: &str) -> u64 {
    let (number, unit) = text.split_once(' ').unwrap_or((text, ""));
    let unit = match unit {
        "" => 1,
        "million" => 1_000_000,
        "KiB" => 1 << 10,
        "MiB" => 1 << 20,
        _ => panic!("`{text}` has no known unit"),
    };
    number.replace(',', "").parse::<u64>().unwrap() * unit
}

/// The value of each constant of this name that is written as a number, or as `NUMBER << NUMBER`.
fn constants(crate_path: &str, name: &str) -> Vec<u64> {
    let definition = Regex::new(&format!(r"const {name}: \w+ = ([\d_]+)(?: << (\d+))?;")).unwrap();
    let number = |text: &str| text.replace('_', "").parse::<u64>().unwrap();
    let unit = if name.ends_with("MEBIBYTES") { 1 << 20 } else { 1 };
    let (files, mut values) = (Files::directory(root().join("docs").join(crate_path)), Vec::new());
    for file in files.walk("src").unwrap() {
        let bytes = files.read(&file).unwrap();
        for found in definition.captures_iter(&String::from_utf8_lossy(&bytes)) {
            values.push((unit * number(&found[1])) << found.get(2).map_or(0, |shift| number(shift.as_str())));
        }
    }
    values
}

#[test]
fn every_limit_is_the_constant_in_the_code() {
    let page = Page::read("docs/trust.md");
    let start = page.text.find("\n## Limits\n").unwrap();
    let (mut link, mut is_in_cell, mut count, mut faults) = (None, false, 0, Vec::new());
    for (event, span) in page.events().into_offset_iter().filter(|(_, span)| span.start > start) {
        match event {
            Event::Start(Tag::TableCell) => is_in_cell = true,
            Event::End(TagEnd::TableCell) => is_in_cell = false,
            Event::Start(Tag::Link { dest_url, title, .. }) if !title.is_empty() => link = Some((dest_url, title)),
            Event::Text(text) if is_in_cell => match link.take() {
                Some((crate_path, name)) => {
                    let (place, found) = (page.place(span.start), constants(&crate_path, &name));
                    count += 1;
                    faults.extend(
                        (found != [figure(&text)]).then(|| format!("{place}: {text}, but {name} is {found:?}")),
                    );
                }
                None if text.contains(char::is_numeric) => {
                    faults.push(format!("{}: `{text}` names no constant", page.place(span.start)));
                }
                None => {}
            },
            _ => {}
        }
    }
    assert!(count > 40 && faults.is_empty(), "of {count} limits:\n{}", faults.join("\n"));
}
