//! What functions need from outside: the clock, entropy and the host.

use jiff::Timestamp;
use jiff::tz::TimeZone;
use ring::rand::{SecureRandom, SystemRandom};

use crate::limits::{Budget, Walk};
use crate::{Error, Value};

/// 2020-01-01T00:00:00Z.
const FIXED_INSTANT: Timestamp = Timestamp::constant(1_577_836_800, 0);
/// 1997-11-28T13:47:39Z, which shares no part with the other.
const OTHER_INSTANT: Timestamp = Timestamp::constant(880_724_859, 0);

/// Where time and randomness come from.
#[derive(Debug, Clone)]
pub enum World {
    /// The system's clock, time zone and entropy, and the key types asked for.
    Real,
    /// A fixed clock in UTC, and predictable stand-ins for everything random.
    ///
    /// Each rendered template draws from its own stream, made from the seed and the template's name, so that one
    /// more draw in one template leaves the others alone.
    Fixed {
        seed: Vec<u8>,
        /// Stops the clock at another time, to show what depends on it.
        has_other_clock: bool,
    },
}

impl Default for World {
    fn default() -> Self {
        Self::Fixed { seed: Vec::new(), has_other_clock: false }
    }
}

/// Answers the functions that a caller adds and that need the caller's state.
pub trait Host {
    fn call(&self, function: &str, arguments: &[Value]) -> Result<Value, Error>;
}

/// Which outside influences a render has drawn on.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Used {
    pub randomness: bool,
    pub clock: bool,
}

/// The state that functions share during a render.
pub struct Context<'h> {
    pub(crate) budget: Budget,
    pub(crate) used: Used,
    /// The regular expressions whose compiling has been counted.
    pub(crate) patterns: foldhash::HashSet<String>,
    world: World,
    host: Option<&'h dyn Host>,
    template: String,
    stream: Option<blake3::OutputReader>,
}

impl<'h> Context<'h> {
    pub(crate) fn new(world: World, host: Option<&'h dyn Host>) -> Self {
        Self {
            budget: Budget::default(),
            used: Used::default(),
            patterns: Default::default(),
            world,
            host,
            template: String::new(),
            stream: None,
        }
    }

    pub(crate) fn start_template(&mut self, name: &str) {
        name.clone_into(&mut self.template);
        self.stream = None;
    }

    /// Passes a call on to the [`Host`].
    pub fn ask_host(&self, function: &str, arguments: &[Value]) -> Result<Value, Error> {
        self.host.ok_or_else(|| Error::new("not available here"))?.call(function, arguments)
    }

    /// Checks a value's size before a [costly](crate::Function::costly) function goes through it.
    pub fn admit(&mut self, value: &Value) -> Result<(), Error> {
        let walk = Walk::default();
        walk.count_node(&value.to_tree()?)?;
        self.budget.spend_on_costly_call(walk.bytes())
    }

    /// A value for a tree that a function has just parsed, counted against the limits.
    pub fn adopt(&mut self, tree: &forelook_yaml::Value) -> Result<Value, Error> {
        let walk = Walk::default();
        walk.count_node(tree)?;
        let value = Value::from(tree);
        self.budget.account_nodes(&value, walk.weight())?;
        Ok(value)
    }

    pub(crate) fn is_fixed(&self) -> bool {
        matches!(self.world, World::Fixed { .. })
    }

    pub(crate) fn now(&mut self) -> Timestamp {
        self.used.clock = true;
        match self.world {
            World::Real => Timestamp::now(),
            World::Fixed { has_other_clock: false, .. } => FIXED_INSTANT,
            World::Fixed { has_other_clock: true, .. } => OTHER_INSTANT,
        }
    }

    pub(crate) fn local_zone(&self) -> TimeZone {
        if self.is_fixed() { TimeZone::UTC } else { TimeZone::system() }
    }

    /// An endless stream of random bytes.
    pub(crate) fn random(&mut self) -> Result<&mut blake3::OutputReader, Error> {
        self.used.randomness = true;
        let stream = match self.stream.take() {
            Some(stream) => stream,
            None => {
                let mut key = [0; 32];
                match &self.world {
                    World::Fixed { seed, .. } => key = blake3::hash(seed).into(),
                    World::Real => {
                        SystemRandom::new().fill(&mut key).map_err(|_| Error::new("the system has no entropy"))?
                    }
                }
                blake3::Hasher::new_keyed(&key).update(self.template.as_bytes()).finalize_xof()
            }
        };
        Ok(self.stream.insert(stream))
    }

    pub(crate) fn random_bytes<const N: usize>(&mut self) -> Result<[u8; N], Error> {
        let mut bytes = [0; N];
        self.random()?.fill(&mut bytes);
        Ok(bytes)
    }

    /// A number below `bound`. Drawing 128 bits leaves no bias that could be measured.
    pub(crate) fn random_below(&mut self, bound: u64) -> Result<u64, Error> {
        Ok((u128::from_le_bytes(self.random_bytes()?) % u128::from(bound)) as u64)
    }
}
