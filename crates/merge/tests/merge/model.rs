//! Random configuration, random edits of it, and its text in each format.

use forelook_merge::Format;

/// The random choices. They are zero once it has run out, so a failing case shrinks.
pub struct Dice {
    pub rolls: std::vec::IntoIter<u8>,
    pub serial: usize,
}

impl Dice {
    pub fn below(&mut self, limit: usize) -> usize {
        usize::from(self.rolls.next().unwrap_or(0)) % limit
    }

    fn unique(&mut self) -> usize {
        self.serial += 1;
        self.serial
    }

    fn comment(&mut self) -> Option<String> {
        (self.below(3) == 1).then(|| format!("# note {}.", self.unique()))
    }
}

#[derive(Clone, Default)]
pub struct Node {
    key: String,
    above: Option<String>,
    beside: Option<String>,
    kind: Kind,
    /// Picks among spellings and layouts.
    style: usize,
    children: Vec<Node>,
}

#[derive(Clone, Default, PartialEq)]
enum Kind {
    #[default]
    Map,
    List,
    /// A list of maps, each with its key as its `name`.
    Named,
    Scalar(String),
}

impl Node {
    pub fn document(format: Format, dice: &mut Dice) -> Self {
        let mut root = Self::default();
        root.children = (0..2 + dice.below(4)).map(|_| root.child(format, 0, dice)).collect();
        if format == Format::Kubernetes {
            let mut list = Self { key: "secrets".into(), kind: Kind::Named, style: dice.below(256), ..Self::default() };
            list.children = (0..dice.below(5)).map(|_| list.child(format, 1, dice)).collect();
            root.children.push(list);
        }
        root
    }

    fn child(&self, format: Format, depth: usize, dice: &mut Dice) -> Self {
        let taken = |key: &String| self.children.iter().any(|child| child.key == *key);
        let key = Some(format!("shared{}", dice.below(8)))
            .filter(|key| key == "shared1" && !taken(key) && !self.children.is_empty());
        let key = key.unwrap_or_else(|| format!("k{}", dice.unique()));
        let kind = match (format, depth, dice.below(5)) {
            _ if self.kind == Kind::Named => Kind::Map,
            (Format::Ini, 0, _) => Kind::Map,
            (Format::Properties | Format::Env | Format::Ini | Format::Text, ..) | (_, 3.., _) | (.., 0..3) => {
                Kind::Scalar(scalar(dice))
            }
            (.., 3) => Kind::Map,
            _ => Kind::List,
        };
        let (above, beside, style) = (dice.comment(), dice.comment(), dice.below(256));
        let mut node = Self { key, above, beside, kind, style, children: Vec::new() };
        if !matches!(node.kind, Kind::Scalar(_)) {
            node.children = (0..dice.below(4)).map(|_| node.child(format, depth + 1, dice)).collect();
        }
        node
    }

    pub fn edit(&mut self, format: Format, depth: usize, dice: &mut Dice) {
        let count = self.children.len();
        let (at, other) = (dice.below(count.max(1)), dice.below(count + 1));
        match dice.below(12) {
            _ if matches!(self.kind, Kind::Scalar(_)) => self.kind = Kind::Scalar(scalar(dice)),
            roll if roll == 1 || count == 0 => self.children.insert(other, self.child(format, depth, dice)),
            2 if depth > 0 || count > 1 => _ = self.children.remove(at),
            3 => self.children.swap(at, other % count),
            4 => self.children[at].above = dice.comment(),
            5 => self.children[at].beside = dice.comment(),
            6 => self.children[at].style = dice.below(256),
            7 => self.children[at] = Self { key: self.children[at].key.clone(), ..self.child(format, depth, dice) },
            _ => self.children[at].edit(format, depth + 1, dice),
        }
    }

    pub fn text(&self, format: Format) -> String {
        let each = |write: &dyn Fn(&Self) -> String| self.children.iter().map(write).collect::<String>();
        match format {
            Format::Kubernetes => format!("apiVersion: v1\nkind: ServiceAccount\n{}", self.yaml(0)),
            Format::Yaml => self.yaml(0),
            Format::Json => self.flow(format, Some(0)) + "\n",
            Format::Properties => each(&|it| {
                it.lines(0, &format!("{}{}{}", it.key, [" ", "=", " : "][it.style % 3], it.escaped()), false)
            }),
            Format::Env => each(&|it| {
                it.lines(0, &format!("{}{}={}", ["", "export "][it.style % 2], it.key, it.flow(format, None)), true)
            }),
            Format::Ini => each(&|section| {
                let keys =
                    section.children.iter().map(|it| it.lines(0, &format!("{} = {}", it.key, it.escaped()), false));
                section.lines(0, &format!("[{}]", section.key), true) + &keys.collect::<String>()
            }),
            Format::Toml => self.toml(""),
            Format::Text => each(&|it| it.escaped() + "\n"),
        }
    }

    fn lines(&self, column: usize, code: &str, has_beside: bool) -> String {
        let above = self.above.as_ref().map(|it| format!("{}{:column$}{it}\n", ["", "", "\n"][self.style % 3], ""));
        let beside = self.beside.as_ref().filter(|_| has_beside).map(|it| format!(" {it}"));
        format!("{}{:column$}{code}{}\n", above.unwrap_or_default(), "", beside.unwrap_or_default())
    }

    fn escaped(&self) -> String {
        if let Kind::Scalar(text) = &self.kind { text.replace('\n', "\\n") } else { String::new() }
    }

    /// The children, and first the name of an item of `parent`.
    fn as_item_of(&self, parent: &Self) -> Self {
        let name = Self { key: "name".into(), kind: Kind::Scalar(self.key.clone()), ..Self::default() };
        let name = (parent.kind == Kind::Named).then_some(name);
        Self { children: name.into_iter().chain(self.children.clone()).collect(), ..self.clone() }
    }

    /// On one line, or on several if there is a `column`.
    fn flow(&self, format: Format, column: Option<usize>) -> String {
        let column = column.filter(|_| self.style % 4 != 1 && !self.children.is_empty());
        let inner = column.map(|column| column + 2);
        let entry = |child: &Self| {
            let value = child.as_item_of(self).flow(format, inner);
            match format {
                _ if self.kind != Kind::Map => value,
                Format::Json => format!("\"{}\": {value}", child.key),
                Format::Toml => format!("{} = {value}", child.key),
                _ => format!("{}: {value}", child.key),
            }
        };
        let space = |column: Option<usize>| column.map_or(String::new(), |column| format!("\n{:column$}", ""));
        let entries = Vec::from_iter(self.children.iter().map(|child| space(inner) + &entry(child)));
        let entries = entries.join(if inner.is_some() { "," } else { ", " }) + &space(column);
        match &self.kind {
            Kind::Scalar(text) if text.parse::<u32>().is_ok() => text.clone(),
            Kind::Scalar(_) => format!("\"{}\"", self.escaped()),
            Kind::Map => format!("{{{entries}}}"),
            Kind::List | Kind::Named => format!("[{entries}]"),
        }
    }

    fn yaml(&self, column: usize) -> String {
        let entry = |child: &Self| {
            let child = child.as_item_of(self);
            let head = if self.kind == Kind::Map { format!("{}:", child.key) } else { "-".into() };
            let inner = column + [2, 2, 3, 4][child.style % 4];
            match &child.kind {
                Kind::Scalar(text) if text.ends_with('\n') && child.style % 5 != 1 => {
                    let lines: String = text.lines().map(|line| format!("{:inner$}{line}\n", "")).collect();
                    child.lines(column, &format!("{head} |"), true) + &lines
                }
                _ if child.children.is_empty() || child.style % 5 == 1 => {
                    child.lines(column, &format!("{head} {}", child.flow(Format::Yaml, Some(inner))), true)
                }
                Kind::Map if head == "-" && child.beside.is_none() && child.children[0].above.is_none() => {
                    child.lines(column, "-", false).trim_end().to_owned() + &child.yaml(inner)[column + 1..]
                }
                Kind::List | Kind::Named if head != "-" && child.style % 3 == 1 => {
                    child.lines(column, &head, true) + &child.yaml(column)
                }
                _ => child.lines(column, &head, true) + &child.yaml(inner),
            }
        };
        self.children.iter().map(entry).collect()
    }

    fn toml(&self, prefix: &str) -> String {
        let (mut values, mut tables) = (String::new(), String::new());
        for child in &self.children {
            let name = format!("{prefix}{}", child.key);
            let are_tables = !child.children.is_empty() && child.children.iter().all(|item| item.kind == Kind::Map);
            match child.kind {
                Kind::Map if child.style % 3 > 0 => {
                    tables += &(child.lines(0, &format!("[{name}]"), true) + &child.toml(&(name + ".")))
                }
                Kind::List if are_tables => {
                    for item in &child.children {
                        tables += &(item.lines(0, &format!("[[{name}]]"), true) + &item.toml(&format!("{name}.")));
                    }
                }
                _ => values += &child.lines(0, &format!("{} = {}", child.key, child.flow(Format::Toml, None)), true),
            }
        }
        values + &tables
    }
}

fn scalar(dice: &mut Dice) -> String {
    match dice.below(5) {
        0 | 1 => dice.below(4).to_string(),
        2 => format!("first {}\nmiddle\nlast {}\n", dice.below(2), dice.below(2)),
        _ => ["", "yes", "a: b", "it's", " é, [x]", "--flag=1", "x\n\n"][dice.below(7)].into(),
    }
}
