//! The route of each command. The server, its client and the API's description are all made from this table.

use axum::http::Method;
use forelook_store::Command;
use forelook_store::commands::*;
use schemars::JsonSchema;
use serde::Serialize;
use serde::de::DeserializeOwned;

pub trait Json: Serialize + DeserializeOwned + JsonSchema + Send + 'static {}
impl<T: Serialize + DeserializeOwned + JsonSchema + Send + 'static> Json for T {}

/// A command that can be sent to a server. For GET and DELETE its fields are in the path and the query, and else in
/// the body.
pub trait Endpoint: Command<Output: Json> + Json {
    const METHOD: Method;
    const PATH: &'static str;
    const SUMMARY: &'static str;
    /// There is a route for each of these, with its name in place of `{type}`.
    const TYPES: &'static [EntityType] = &[];

    fn entity_type(&self) -> Option<EntityType> {
        None
    }

    fn set_entity_type(&mut self, _: EntityType) {}
}

pub fn has_body(method: &Method) -> bool {
    !matches!(*method, Method::GET | Method::DELETE)
}

pub fn path_of<C: Endpoint>(entity_type: Option<EntityType>) -> String {
    let name = entity_type.map(|it| format!("{it:?}").replace("Set", "_set").to_lowercase());
    C::PATH.replace("{type}", &name.unwrap_or_default())
}

pub trait Visitor {
    fn visit<C: Endpoint>(&mut self, entity_type: Option<EntityType>);
}

macro_rules! endpoints {
    ($($method:ident $path:literal $command:ident $(for $types:ident)?: $summary:literal;)*) => {
        $(impl Endpoint for $command {
            const METHOD: Method = Method::$method;
            const PATH: &'static str = $path;
            const SUMMARY: &'static str = $summary;
            $(
                const TYPES: &'static [EntityType] = &$types;

                fn entity_type(&self) -> Option<EntityType> {
                    Some(self.entity_type)
                }

                fn set_entity_type(&mut self, entity_type: EntityType) {
                    self.entity_type = entity_type;
                }
            )?
        })*

        /// Visits each route once.
        pub fn visit_all(visitor: &mut impl Visitor) {
            $(match $command::TYPES {
                [] => visitor.visit::<$command>(None),
                types => types.iter().for_each(|it| visitor.visit::<$command>(Some(*it))),
            })*
        }
    };
}

use EntityType::{ChangeSet, Component, Invocation, Link, Release, Space, Tag, Target, Unit};
const ALL: [EntityType; 9] = [ChangeSet, Component, Invocation, Link, Release, Space, Tag, Target, Unit];
const SAVED: [EntityType; 6] = [ChangeSet, Component, Link, Space, Tag, Target];

endpoints! {
    GET "/api/me" WhoAmI: "Show what the token may do";
    GET "/api/{type}" List for ALL: "List them, a page at a time";
    GET "/api/{type}/{Reference}" Get for ALL: "Show one, by slug, space/slug or ID";
    POST "/api/{type}" Save for SAVED: "Create or update one";
    DELETE "/api/link/{Reference}" DeleteLink: "Remove a Link";
    POST "/api/upload" Upload: "Make a Space's Units match files or a bundle";
    POST "/api/unit" CreateUnit: "Make a Unit that no upload owns";
    PATCH "/api/unit" UpdateUnits: "Give Units new data, an earlier revision, their upstream's changes, or labels";
    GET "/api/unit/{Unit}/data" Data: "Show a Unit's data";
    GET "/api/unit/{Unit}/revision" Revisions: "List a Unit's revisions, newest first, a page at a time";
    GET "/api/unit/{Unit}/blame" Blame: "Show the revision that last wrote each line";
    GET "/api/unit/{Unit}/diff" DiffUnit: "Compare two revisions, or two Units";
    POST "/api/function" RunFunction: "Edit Units with a function";
    POST "/api/guard" SetGuards: "Add or remove a Unit's guards and protection";
    GET "/api/conflict" OpenConflicts: "List the Units that have conflicts, a page at a time";
    POST "/api/conflict" Conflicts: "Choose conflicts, and apply or dismiss them";
    POST "/api/variant" CreateVariant: "Clone a Space";
    POST "/api/promotion" Promote: "Merge what has changed upstream into a clone";
    GET "/api/space/{Space}/diff" DiffSpaces: "Compare a Space with its past, or with another";
    GET "/api/space/{Space}/objects" SpaceObjects: "Show what a Space would release now, and what it last did";
    POST "/api/release" Publish: "Record a Release, or go back to an earlier one";
    GET "/api/backup" Export: "Export the whole store";
    POST "/api/backup" Import: "Fill an empty store from an export";
    GET "/api/token" ListTokens: "List the tokens";
    POST "/api/token" CreateToken: "Make a token";
    DELETE "/api/token/{Name}" RevokeToken: "Revoke a token";
}
