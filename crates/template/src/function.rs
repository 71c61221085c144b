//! How functions are declared and looked up.

use std::borrow::Cow;
use std::marker::PhantomData;

use forelook_golang::unicode::lossy;

use crate::{Context, Dict, Error, IntType, List, ListType, Text, Value, functions};

/// Declares a [`Function`] from a closure whose parameters are [`Argument`]s and whose result becomes a [`Value`].
/// The body may use `?`. A name before the closure is bound to the [`Context`].
///
/// ```
/// use forelook_template::{Function, Functions, Text, function};
///
/// static EXTRA: &[Function] = &[function!("twice" | "double", |text: &Text| text.repeat(2))];
/// let functions = Functions::sprig().with(EXTRA);
/// ```
#[macro_export]
macro_rules! function {
    ($($name:literal)|+, $($context:ident,)? || $body:expr) => {
        $crate::function!($($name)|+, $($context,)? | | $body)
    };
    ($($name:literal)|+, |$($argument:ident: $type:ty),*| $body:expr) => {
        $crate::function!($($name)|+, _context, |$($argument: $type),*| $body)
    };
    ($($name:literal)|+, $context:ident, |$($argument:ident: $type:ty),*| $body:expr) => {
        $crate::Function::new(
            &[$($name),+],
            &[$(<$type as $crate::Argument>::PARAM),*],
            false $(|| <$type as $crate::Argument>::IS_REST)*,
            |$context, _arguments| {
                $(let $argument = <$type as $crate::Argument>::take(_arguments);)*
                Ok($crate::Value::from($body))
            },
        )
    };
}

type Native = for<'a> fn(&mut Context, &mut &'a [Value]) -> Result<Value, Error>;

/// A function or method that templates can call. See [`function!`].
pub struct Function {
    pub(crate) names: &'static [&'static str],
    pub(crate) params: &'static [Param],
    /// The last parameter stands for any number of arguments.
    pub(crate) is_variadic: bool,
    pub(crate) action: Action,
    pub(crate) is_costly: bool,
}

/// All but `Native` need the evaluator itself.
#[derive(Clone, Copy)]
pub(crate) enum Action {
    Native(Native),
    Append,
    And,
    Or,
    Include,
    Tpl,
}

impl Function {
    #[doc(hidden)]
    pub const fn new(names: &'static [&str], params: &'static [Param], is_variadic: bool, native: Native) -> Self {
        Self { names, params, is_variadic, action: Action::Native(native), is_costly: false }
    }

    pub(crate) const fn special(names: &'static [&str], params: &'static [Param], action: Action) -> Self {
        Self { names, params, is_variadic: matches!(action, Action::And | Action::Or), action, is_costly: false }
    }

    /// Marks functions that parse or format, so that they count for more against the limits than those that copy.
    pub const fn costly<const N: usize>(mut functions: [Self; N]) -> [Self; N] {
        let mut index = 0;
        while index < N {
            functions[index].is_costly = true;
            index += 1;
        }
        functions
    }

    pub(crate) fn name(&self) -> &'static str {
        self.names[0]
    }
}

/// The functions that templates may name.
#[derive(Clone)]
pub struct Functions(foldhash::HashMap<&'static [u8], &'static Function>);

impl Functions {
    /// `include NAME DATA`, which returns a template's output, and `tpl TEXT DATA`, which renders text as a template.
    pub const INCLUDE_AND_TPL: &[Function] = &[
        Function::special(&["include"], &[Param::Text, Param::Any], Action::Include),
        Function::special(&["tpl"], &[Param::Text, Param::Any], Action::Tpl),
    ];

    /// Those of Go's `text/template`.
    pub fn builtin() -> Self {
        Self(foldhash::HashMap::with_capacity_and_hasher(300, Default::default())).with(functions::BUILTIN)
    }

    /// Go's and Sprig's, but for those that read the environment or the network.
    pub fn sprig() -> Self {
        functions::SPRIG.iter().fold(Self::builtin(), |all, group| all.with(group))
    }

    /// Adds functions, replacing any of the same name.
    pub fn with(mut self, functions: &'static [Function]) -> Self {
        for function in functions {
            self.0.extend(function.names.iter().map(|name| (name.as_bytes(), function)));
        }
        self
    }

    pub fn without(mut self, names: &[&str]) -> Self {
        self.0.retain(|name, _| !names.iter().any(|unwanted| unwanted.as_bytes() == *name));
        self
    }

    pub(crate) fn get(&self, name: &[u8]) -> Option<&'static Function> {
        self.0.get(name).copied()
    }
}

/// The Go type of a parameter.
#[derive(Debug, Clone, Copy)]
pub enum Param {
    Any,
    Bool,
    Int(IntType),
    Float,
    Text,
    List,
    Dict,
    /// A struct of this type.
    Object(&'static str),
}

impl Param {
    /// Checks an argument as Go does, which converts nothing.
    #[inline]
    pub(crate) fn accept(self, value: Value) -> Result<Value, Error> {
        match (self, value) {
            (Self::Any, Value::Absent) => Ok(Value::Nil),
            (Self::Any, value)
            | (Self::Text, value @ Value::Text(_))
            | (Self::Bool, value @ Value::Bool(_))
            | (Self::Float, value @ Value::Float(_)) => Ok(value),
            (Self::Int(wanted), value @ Value::Int(_, found)) if wanted == found => Ok(value),
            (Self::Dict, Value::Dict(dict)) if (dict.go_type().zero)().is_nil() => {
                Ok(dict.with_type(crate::DictType::ANY).into())
            }
            (Self::Dict, Value::Absent) => Ok(Dict::nil().into()),
            (Self::List, Value::Absent) => Ok(List::nil_if_empty(ListType::ANY, Vec::new()).into()),
            (Self::List | Self::Object(_), value) if value.type_name() == self.type_name() => Ok(value),
            (_, value) => Err(self.mismatch(&value)),
        }
    }

    #[cold]
    fn mismatch(self, value: &Value) -> Error {
        let found = if value.is_nil() { "nil" } else { value.type_name() };
        Error::new(format!("wrong type for value; expected {}; got {found}", self.type_name()))
    }

    fn type_name(self) -> &'static str {
        match self {
            Self::Any => "interface {}",
            Self::Bool => "bool",
            Self::Int(int_type) => Value::Int(0, int_type).type_name(),
            Self::Float => "float64",
            Self::Text => "string",
            Self::List => ListType::ANY.name,
            Self::Dict => crate::DictType::ANY.name,
            Self::Object(name) => name,
        }
    }
}

/// A Rust type that a parameter of a [`function!`] can have.
pub trait Argument<'a>: Sized {
    const PARAM: Param;
    const IS_REST: bool = false;

    /// Takes the next of the arguments, which have passed [`Self::PARAM`]'s check.
    fn take(arguments: &mut &'a [Value]) -> Self;
}

macro_rules! argument {
    ($($type:ty: $param:expr, $pattern:pat => $result:expr;)*) => {$(
        impl<'a> $crate::Argument<'a> for $type {
            const PARAM: $crate::Param = $param;

            #[inline]
            fn take(arguments: &mut &'a [Value]) -> Self {
                match arguments.split_off_first() {
                    Some($pattern) => $result,
                    _ => unreachable!("arguments are checked before the call"),
                }
            }
        }
    )*};
}
pub(crate) use argument;

argument! {
    &'a Value: Param::Any, value => value;
    bool: Param::Bool, Value::Bool(truth) => *truth;
    i64: Param::Int(IntType::Int), Value::Int(number, _) => *number;
    u64: Param::Int(IntType::Uint64), Value::Int(bits, _) => bits.cast_unsigned();
    f64: Param::Float, Value::Float(number) => *number;
    &'a Text: Param::Text, Value::Text(text) => text;
    &'a [u8]: Param::Text, Value::Text(text) => text;
    Cow<'a, str>: Param::Text, Value::Text(text) => lossy(text);
    &'a List: Param::List, Value::List(list) => list;
    &'a Dict: Param::Dict, Value::Dict(dict) => dict;
}

/// All remaining arguments, of any type.
impl<'a> Argument<'a> for &'a [Value] {
    const PARAM: Param = Param::Any;
    const IS_REST: bool = true;

    fn take(arguments: &mut &'a [Value]) -> Self {
        std::mem::take(arguments)
    }
}

/// All remaining arguments, each a `T`.
pub struct Rest<'a, T>(&'a [Value], PhantomData<T>);

impl<'a, T: Argument<'a>> Argument<'a> for Rest<'a, T> {
    const PARAM: Param = T::PARAM;
    const IS_REST: bool = true;

    fn take(arguments: &mut &'a [Value]) -> Self {
        Self(std::mem::take(arguments), PhantomData)
    }
}

impl<'a, T: Argument<'a>> IntoIterator for Rest<'a, T> {
    type Item = T;
    type IntoIter = std::vec::IntoIter<T>;

    fn into_iter(mut self) -> Self::IntoIter {
        (0..self.0.len()).map(|_| T::take(&mut self.0)).collect::<Vec<_>>().into_iter()
    }
}
