//! The project's Markdown files.

use std::path::{Path, PathBuf};

use pulldown_cmark::{CodeBlockKind, Event, Options, Parser, Tag};

pub struct Page {
    /// From the project's root.
    pub name: String,
    pub text: String,
}

pub struct Block {
    /// Such as `README.md:12`.
    pub place: String,
    /// What follows the opening fence.
    pub info: String,
    pub text: String,
    /// Whether nothing stands between the block before and this one.
    #[allow(dead_code, reason = "only `tests/cli/docs.rs` reads it")]
    pub is_adjacent: bool,
}

pub fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}

impl Page {
    pub fn read(name: &str) -> Self {
        Self { name: name.into(), text: fs_err::read_to_string(root().join(name)).unwrap().replace("\r\n", "\n") }
    }

    pub fn all() -> Vec<Self> {
        let files = ["", "docs"].into_iter().flat_map(|folder| fs_err::read_dir(root().join(folder)).unwrap());
        let mut files: Vec<PathBuf> = files.map(|entry| entry.unwrap().path()).collect();
        files.retain(|file| file.extension().is_some_and(|extension| extension == "md"));
        files.sort();
        files
            .iter()
            .map(|file| Self::read(&forelook_tree::path::from_native(file.strip_prefix(root()).unwrap())))
            .collect()
    }

    pub fn events(&self) -> Parser<'_> {
        Parser::new_ext(&self.text, Options::ENABLE_TABLES)
    }

    pub fn place(&self, offset: usize) -> String {
        format!("{}:{}", self.name, self.text[..offset].matches('\n').count() + 1)
    }

    pub fn blocks(&self) -> Vec<Block> {
        let (mut blocks, mut end) = (Vec::<Block>::new(), 0);
        for (event, span) in self.events().into_offset_iter() {
            match (event, blocks.last_mut()) {
                (Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(info))), _) => {
                    let is_adjacent = self.text[end..span.start].trim().is_empty();
                    blocks.push(Block {
                        place: self.place(span.start),
                        info: info.into_string(),
                        text: String::new(),
                        is_adjacent,
                    });
                    end = span.end;
                }
                (Event::Text(text), Some(block)) if span.start < end => block.text.push_str(&text),
                _ => {}
            }
        }
        blocks
    }
}

impl Block {
    pub fn is_shell(&self) -> bool {
        matches!(self.info.split(' ').next(), Some("sh" | "bash" | "shell" | "console"))
    }

    /// Its lines, with those joined that a backslash continues.
    pub fn lines(&self) -> Vec<String> {
        self.text.replace("\\\n", "").lines().map(String::from).collect()
    }
}
