use forelook_tree::path;
use pulldown_cmark::{Event, Tag, TagEnd};

use super::page::{Page, root};

/// The anchors that GitHub gives a page's headings.
fn anchors(page: &Page) -> Vec<String> {
    let (mut anchors, mut text) = (Vec::new(), String::new());
    for event in page.events() {
        match event {
            Event::Start(Tag::Heading { .. }) => text.clear(),
            Event::Text(part) | Event::Code(part) => text.push_str(&part),
            Event::End(TagEnd::Heading(_)) => {
                let is_dropped = |next: char| !next.is_alphanumeric() && !"-_".contains(next);
                let plain = text.to_lowercase().replace(' ', "-").replace(is_dropped, "");
                let mut choices = [plain.clone()].into_iter().chain((1..).map(|count| format!("{plain}-{count}")));
                let free = choices.find(|choice| !anchors.contains(choice));
                anchors.extend(free);
            }
            _ => {}
        }
    }
    anchors
}

fn leads_somewhere(page: &Page, link: &str) -> bool {
    let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
    let file = if file.is_empty() { Some(page.name.clone()) } else { path::join(path::parent(&page.name), file) };
    let Some(file) = file.filter(|file| root().join(file).exists()) else { return false };
    anchor.is_empty() || anchors(&Page::read(&file)).iter().any(|known| known == anchor)
}

fn links(page: &Page) -> impl Iterator<Item = (String, String)> {
    page.events().into_offset_iter().filter_map(|(event, span)| match event {
        Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) if !dest_url.contains("://") => {
            Some((page.place(span.start), dest_url.into_string()))
        }
        _ => None,
    })
}

#[test]
fn every_relative_link_leads_to_a_file_and_a_heading() {
    let pages = Page::all();
    let broken = pages.iter().flat_map(|page| links(page).filter(move |(_, link)| !leads_somewhere(page, link)));
    let broken = Vec::from_iter(broken.map(|(place, link)| format!("{place}: {link}")));
    assert!(broken.is_empty(), "broken links:\n{}", broken.join("\n"));
}

#[test]
fn the_readme_links_to_every_page() {
    let linked = Vec::from_iter(links(&Page::read("README.md")).map(|(_, link)| link));
    let names = Page::all().into_iter().map(|page| page.name);
    let missing = Vec::from_iter(names.filter(|name| name.starts_with("docs/") && !linked.contains(name)));
    assert!(missing.is_empty(), "README.md has no link to {missing:?}");
}
