//! What is around every page, and the headers that go with it.

use std::sync::LazyLock;

use askama::Template;
use axum::http::header::{CONTENT_SECURITY_POLICY, REFERRER_POLICY};
use axum::response::{Html, IntoResponse, Response};
use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;
use sha2::{Digest, Sha256};

use super::parts::Cell;
use super::{form_key, path};
use crate::gate::Caller;

static STYLE: LazyLock<String> =
    LazyLock::new(|| [forelook_diff::PAGE_THEME, include_str!("../../templates/page.css")].concat());

#[derive(Template)]
#[template(path = "page.html")]
pub struct Page {
    style: &'static str,
    title: String,
    /// A name, and the key for signing out.
    user: Option<(String, String)>,
    crumbs: Vec<Cell>,
    tabs: Vec<Cell>,
    /// HTML, which only templates write.
    parts: Vec<String>,
}

impl Page {
    pub fn new(caller: Option<&Caller>, title: &str) -> Self {
        let user = caller.map(|it| (format!("{} ({:?})", it.access.user, it.access.role), form_key(it)));
        Self { style: &STYLE, title: title.into(), user, crumbs: Vec::new(), tabs: Vec::new(), parts: Vec::new() }
    }

    pub fn under(mut self, kind: &str, slug: &str) -> Self {
        self.crumbs.extend((!slug.is_empty()).then(|| Cell::link(slug, path(&[kind, slug]))));
        self
    }

    /// Each tab has a name, and what it adds to the path.
    pub fn tabs(mut self, base: &str, tabs: &[(&str, &str)], current: &str) -> Self {
        let tab = |(name, end): &(&str, &str)| {
            Cell::link(name, format!("{base}{end}")).class(if *name == current { "current" } else { "" })
        };
        self.tabs = tabs.iter().map(tab).collect();
        self
    }

    pub fn with(self, part: impl Template) -> Self {
        self.with_any([part])
    }

    pub fn with_any(mut self, parts: impl IntoIterator<Item = impl Template>) -> Self {
        self.parts.extend(parts.into_iter().map(html));
        self
    }

    pub fn finish(self) -> Response {
        static POLICY: LazyLock<String> = LazyLock::new(|| {
            let style = BASE64.encode(Sha256::digest(&*STYLE));
            format!(
                "default-src 'none'; style-src 'sha256-{style}'; img-src data:; frame-src 'self'; form-action 'self'; \
                 base-uri 'none'; frame-ancestors 'none'"
            )
        });
        ([(CONTENT_SECURITY_POLICY, POLICY.as_str()), (REFERRER_POLICY, "same-origin")], Html(html(self)))
            .into_response()
    }
}

pub fn html(template: impl Template) -> String {
    template.render().expect("writing text to memory cannot fail")
}

/// The report has a policy of its own, and this one takes its origin away as well.
pub fn diff_frame(headline: &str, section: &str, texts: &[(String, [&str; 2])]) -> Response {
    let policy = "sandbox allow-scripts; frame-ancestors 'self'";
    ([(CONTENT_SECURITY_POLICY, policy)], Html(forelook_diff::texts_page(headline, section, texts))).into_response()
}
