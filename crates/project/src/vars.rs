//! The vars of a helmfile, and which of them are secret or unknown.

use std::str::FromStr;

use forelook_object::Failure;
use forelook_render::secrecy;
use forelook_yaml::{Map, Str, Value};

use crate::context::Context;
use crate::document::Field;

/// The user's value for a var that the project takes from outside. It is a secret.
#[derive(Clone)]
pub struct GivenVar {
    /// `NAME` or `MANIFEST.NAME`.
    name: String,
    value: Str,
}

impl FromStr for GivenVar {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let parts = text.split_once('=').filter(|(name, _)| !name.is_empty());
        let (name, value) = parts.ok_or("expected NAME=VALUE or MANIFEST.NAME=VALUE")?;
        Ok(Self { name: name.into(), value: value.into() })
    }
}

pub(crate) struct Var {
    pub value: Value,
    is_secret: bool,
}

impl Var {
    pub fn resolve(manifest: &str, name: &str, field: &Field, context: &Context) -> Result<Self, Failure> {
        context.expect_keys(field, "from env op tfstate static staticSlice staticMap")?;
        let (from, options) =
            (field.get("from").required_choice(&["env", "static", "op", "tfstate"])?, context.options);
        match from.as_str() {
            "static" => return Ok(Self { value: static_value(field)?, is_secret: false }),
            "env" => _ = field.get("env").required_text()?,
            "op" => {
                field.get("op").get("key").required_choice(&["id", "label"])?;
                ["vault", "item", "field"]
                    .iter()
                    .try_for_each(|key| field.get("op").get(key).required_text().map(drop))?;
            }
            _ => {}
        }
        let qualified = format!("{manifest}.{name}");
        let given = |name: &str| options.vars.iter().rposition(|given| given.name == name);
        if let Some(index) = given(&qualified).or_else(|| given(name)) {
            context.remarks().used_vars.insert(index);
            return Ok(Self { value: options.vars[index].value.clone().into(), is_secret: true });
        }
        if from == "env" {
            let variable = field.get("env").text()?;
            let unset = || field.get("env").failure(format_args!("the environment variable `{variable}` is not set"));
            let value = (options.read_env)(&variable).ok_or_else(unset)?.into();
            return Ok(Self { value, is_secret: !options.public_env.iter().any(|public| *public == variable) });
        }
        let keeper = if from == "op" { "1Password" } else { "Terraform's state" };
        let message =
            format!("the var `{name}` is in {keeper}, so a stand-in is used; `--var {qualified}=VALUE` gives it");
        context.warn("VarStandIn", field.failure(message));
        let key = name.replace(|next: char| !next.is_ascii_alphanumeric(), "_");
        Ok(Self { value: secrecy::placeholder(&key).into(), is_secret: false })
    }
}

fn static_value(field: &Field) -> Result<Value, Failure> {
    let [text, list, map] = ["static", "staticSlice", "staticMap"].map(|key| field.get(key));
    match [&text, &list, &map].map(|field| !field.value.is_null()) {
        [true, false, false] => Ok(text.text()?.into()),
        [false, true, false] => Ok(Value::List(list.texts()?.into_iter().map(Value::from).collect())),
        [false, false, true] => {
            let entries = map.entries()?.into_iter().map(|(key, value)| Ok((key.clone(), value.text()?.into())));
            Ok(Value::Map(entries.collect::<Result<_, Failure>>()?))
        }
        _ => Err(field.problem("must have exactly one of `static`, `staticSlice` and `staticMap`")),
    }
}

#[derive(Default)]
pub(crate) struct Vars {
    pub values: Map,
    secrets: Vec<Str>,
}

impl Vars {
    pub fn resolve(manifest: &str, field: &Field, context: &Context) -> Result<Self, Failure> {
        let mut vars = Self::default();
        for (name, field) in field.entries()? {
            let Var { value, is_secret } = Var::resolve(manifest, name, &field, context)?;
            context.remarks().secrets.extend(is_secret.then(|| value.text().into()));
            vars.values.insert(name.clone(), value);
            vars.secrets.extend(is_secret.then(|| name.clone()));
        }
        Ok(vars)
    }

    pub fn has_secrets(&self) -> bool {
        !self.secrets.is_empty()
    }

    /// With another value of the same shape for each secret.
    pub fn altered(&self) -> Map {
        self.with_secrets(secrecy::altered)
    }

    /// With nothing at all of any secret, not even its length.
    pub fn blinded(&self) -> Map {
        self.with_secrets(|_| secrecy::placeholder("secret").into())
    }

    fn with_secrets(&self, replace: impl Fn(&str) -> Str) -> Map {
        let mut values = self.values.clone();
        for name in &self.secrets {
            let value = values.entry(name.clone());
            *value = replace(value.text()).into();
        }
        values
    }
}

pub(crate) fn with_other_placeholders(values: &Map) -> Option<Map> {
    secrecy::with_other_placeholders(&values.clone().into())?.as_map().cloned()
}
