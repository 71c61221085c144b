//! Passwords that are written in the clear, as in a release's values, and that end up in a Secret.
//!
//! The render cannot trace these, since they did not come from a Secret. They are found again by their text.

use aho_corasick::{AhoCorasick, AhoCorasickKind};
use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;
use foldhash::HashSet;
use forelook_object::Object;
use forelook_object::stand_ins::PLACEHOLDER_START;

const KEY_ENDINGS: [&str; 9] = ["password", "passwd", "passphrase", "pass", "secret", "token", "key", "keys", "pw"];

/// Text of this length is no coincidence, so it is hidden wherever it appears.
const DISTINCTIVE_LENGTH: usize = 12;

/// The same for what is known to be secret, where hiding too much is the lesser evil.
const KNOWN_LENGTH: usize = 6;

/// Anything longer is a file, not a credential.
const LONGEST: usize = 16 << 10;

#[derive(Default)]
pub struct Credentials {
    /// Hidden only as the whole of a field that is named for a credential.
    short: HashSet<String>,
    distinctive: Vec<AhoCorasick>,
}

impl Credentials {
    pub fn of<'v>(secrets: impl Iterator<Item = &'v Object>) -> Self {
        Self::new(secrets.flat_map(credentials_in), DISTINCTIVE_LENGTH)
    }

    /// Values that are secret whatever they are called.
    pub fn anywhere(secrets: &[String]) -> Self {
        Self::new(secrets.iter().cloned(), KNOWN_LENGTH)
    }

    pub fn and(mut self, other: &Self) -> Self {
        self.short.extend(other.short.iter().cloned());
        self.distinctive.extend(other.distinctive.iter().cloned());
        self
    }

    fn new(texts: impl Iterator<Item = String>, distinctive_length: usize) -> Self {
        let (mut short, mut distinctive) = (HashSet::default(), Vec::new());
        for text in texts {
            for line in text.lines().map(str::trim).filter(|line| !line.is_empty() && !line.starts_with("-----")) {
                if line.len() >= distinctive_length {
                    distinctive.extend([line.to_owned(), BASE64.encode(line)]);
                } else {
                    distinctive.push(format!(":{line}@"));
                    short.insert(line.to_owned());
                }
            }
        }
        let search = || AhoCorasick::builder().kind(Some(AhoCorasickKind::NoncontiguousNFA)).build(&distinctive).ok();
        Self { short, distinctive: (!distinctive.is_empty()).then(search).flatten().into_iter().collect() }
    }

    /// Whether `text`, as the value of the field `key`, gives a credential away.
    pub(super) fn is_in(&self, text: &str, key: &str) -> bool {
        let is_whole = self.short.contains(text) && (key == "value" || names_a_credential(key));
        is_whole || self.distinctive.iter().any(|search| search.is_match(text))
    }

    pub(super) fn may_be_in(&self, text: &str) -> bool {
        !self.distinctive.is_empty() && self.is_in(text, "value")
    }
}

fn names_a_credential(key: &str) -> bool {
    let key = key.to_lowercase();
    KEY_ENDINGS.iter().any(|ending| key.ends_with(ending))
}

/// A chart also keeps plain settings in Secrets, so there the key has to tell. One in the repository is meant as secret.
fn credentials_in(secret: &Object) -> impl Iterator<Item = String> {
    let texts = |field| {
        let entries = secret.value[field].entries().iter().map(|(key, value)| (key, value.text()));
        entries.filter(|(_, text)| text.len() <= LONGEST)
    };
    let decoded = texts("data")
        .filter_map(|(key, text)| Some((key, String::from_utf8(forelook_object::decode_base64(text)?).ok()?)));
    let is_stand_in = |text: &str| text.contains(PLACEHOLDER_START) || text.starts_with("${");
    let is_one_value =
        |text: &str| secret.origin.is_some() && text.len() >= DISTINCTIVE_LENGTH && !text.trim().contains('\n');
    let all = decoded.chain(texts("stringData").map(|(key, text)| (key, text.to_owned())));
    all.filter(move |(key, text)| !is_stand_in(text) && (names_a_credential(key) || is_one_value(text)))
        .map(|(_, text)| text)
}
