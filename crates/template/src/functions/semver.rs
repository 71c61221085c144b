//! Semantic versions.

use std::borrow::Cow;

use forelook_golang::semver::{Constraint, Version};

use crate::function::argument;
use crate::{Error, Field, Function, IntType, Object, Param, Value, function};

const POINTER_TYPE: &str = "*semver.Version";

pub(super) const FUNCTIONS: &[Function] = &Function::costly([
    function!("semver", |text: Cow<str>| {
        Value::object(Semver { version: parse(&text)?, original: text.into(), type_name: POINTER_TYPE })
    }),
    function!("semverCompare", |range: Cow<str>, version: Cow<str>| {
        Constraint::parse(&range).map_err(Error::new)?.matches(&parse(&version)?)
    }),
]);

const METHODS: &[Function] = &[
    function!("Major", |this: &Semver| unsigned(this.version.major)),
    function!("Minor", |this: &Semver| unsigned(this.version.minor)),
    function!("Patch", |this: &Semver| unsigned(this.version.patch)),
    function!("Prerelease", |this: &Semver| this.version.prerelease.as_str()),
    function!("Metadata", |this: &Semver| this.version.metadata.as_str()),
    function!("Original", |this: &Semver| this.original.as_str()),
    function!("String", |this: &Semver| this.version.to_string()),
    function!("Compare", |this: &Semver, other: &Semver| Value::int(this.version.cmp(&other.version) as i64)),
    function!("Equal", |this: &Semver, other: &Semver| this.version == other.version),
    function!("LessThan", |this: &Semver, other: &Semver| this.version < other.version),
    function!("LessThanEqual", |this: &Semver, other: &Semver| this.version <= other.version),
    function!("GreaterThan", |this: &Semver, other: &Semver| this.version > other.version),
    function!("GreaterThanEqual", |this: &Semver, other: &Semver| this.version >= other.version),
    function!("IncMajor", |this: &Semver| this.release(this.version.major.wrapping_add(1), 0, 0)),
    function!("IncMinor", |this: &Semver| this.release(this.version.major, this.version.minor.wrapping_add(1), 0)),
    function!("IncPatch", |this: &Semver| {
        let Version { major, minor, patch, prerelease, .. } = &this.version;
        this.release(*major, *minor, patch.wrapping_add(prerelease.is_empty().into()))
    }),
    function!("SetPrerelease", |this: &Semver, text: Cow<str>| {
        this.checked(Version { prerelease: text.into(), ..this.version.clone() })?
    }),
    function!("SetMetadata", |this: &Semver, text: Cow<str>| {
        this.checked(Version { metadata: text.into(), ..this.version.clone() })?
    }),
];

struct Semver {
    version: Version,
    original: String,
    type_name: &'static str,
}

argument! {
    &'a Semver: Param::Object(POINTER_TYPE), value => value.as_object().expect("the type was checked");
}

fn parse(text: &str) -> Result<Version, Error> {
    Version::parse(text).map_err(Error::new)
}

fn unsigned(number: u64) -> Value {
    Value::Int(number.cast_signed(), IntType::Uint64)
}

impl Semver {
    fn derived(&self, version: Version) -> Value {
        let original = format!("{}{version}", if self.original.starts_with('v') { "v" } else { "" });
        Value::object(Self { version, original, type_name: &POINTER_TYPE[1..] })
    }

    fn release(&self, major: u64, minor: u64, patch: u64) -> Value {
        self.derived(Version { major, minor, patch, ..Version::default() })
    }

    fn checked(&self, version: Version) -> Result<Value, Error> {
        Version::parse_strict(&version.to_string()).map(|_| self.derived(version)).map_err(Error::new)
    }
}

impl Object for Semver {
    fn type_name(&self) -> &'static str {
        self.type_name
    }

    fn fields(&self) -> Vec<Field> {
        let Version { major, minor, patch, prerelease, metadata } = &self.version;
        let numbers =
            [("major", major), ("minor", minor), ("patch", patch)].map(|(name, n)| Field::new(name, unsigned(*n)));
        let texts = [("pre", prerelease), ("metadata", metadata), ("original", &self.original)];
        numbers.into_iter().chain(texts.map(|(name, text)| Field::new(name, text.as_str()))).collect()
    }

    fn methods(&self) -> &'static [Function] {
        METHODS
    }

    fn display(&self) -> Option<String> {
        Some(self.version.to_string())
    }

    fn marshalled(&self) -> Option<String> {
        self.display()
    }
}
