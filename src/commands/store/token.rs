//! `forelook token`: who may use a server.

use std::time::Duration;

use forelook_store::commands::{CreateToken, ListTokens, RevokeToken, TOKEN_PREFIX, WhoAmI};
use forelook_store::{Access, Role};

use super::Setting;
use crate::source_options::parse_duration;
use crate::store::print::Column;

const COLUMNS: [Column; 7] = [
    ("NAME", "/Access/User"),
    ("ROLE", "/Access/Role"),
    ("COMPONENTS", "/Access/Components"),
    ("OWNERS", "/Access/Owners"),
    ("CLEARANCES", "/Access/Clearances"),
    ("EXPIRES", "/ExpiresAt"),
    ("REVOKED", "/RevokedAt"),
];

#[derive(clap::Subcommand)]
pub enum Command {
    /// Make a token and print it, which cannot be done again
    Create(Create),
    /// List the tokens, without their secrets
    List,
    /// End a token and its sign-ins at once
    Revoke {
        /// Its name
        #[arg(value_parser = clap::builder::NonEmptyStringValueParser::new())]
        name: String,
    },
    /// Show what the token in use may do
    Whoami,
}

#[derive(clap::Args)]
pub struct Create {
    /// Who it is for, which is recorded on each revision
    name: String,
    /// What it may do
    #[arg(long, value_enum, default_value_t = RoleName::Read)]
    role: RoleName,
    /// Only for this Component; may be repeated [default: the whole store]
    #[arg(long = "component", value_name = "SLUG", value_delimiter = ',')]
    components: Vec<String>,
    /// An owner that it may set or remove without being an admin; may be repeated
    #[arg(long = "owner", value_name = "OWNER")]
    owners: Vec<String>,
    /// A clearance that it may state without being an admin, as in team=sre; may be repeated
    #[arg(long = "clearance", value_name = "GUARD")]
    clearances: Vec<String>,
    /// How long it lasts, such as 90d [default: until it is revoked]
    #[arg(long, value_name = "DURATION", value_parser = parse_duration)]
    expires_in: Option<Duration>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum RoleName {
    /// Read, and make dry runs
    Read,
    /// Also upload, edit and publish
    Write,
    /// Also set any owner, clear any guard and, for the whole store, manage tokens and import
    Admin,
}

pub fn run(command: Command, Setting { store, format }: &Setting) -> anyhow::Result<()> {
    match command {
        Command::Create(Create { name: user, role, components, owners, clearances, expires_in }) => {
            let role = [Role::Read, Role::Write, Role::Admin][role as usize];
            let lifetime_seconds = expires_in.map(|lifetime| lifetime.as_secs().try_into()).transpose()?;
            let create =
                CreateToken { access: Access { user, role, components, owners, clearances }, lifetime_seconds };
            format.print(&store.run(&create)?, |made| vec![made.secret.clone()])
        }
        Command::List => {
            let rows = store.run(&ListTokens {})?.iter().map(serde_json::to_value).collect::<Result<Vec<_>, _>>()?;
            format.print_table(&rows, &COLUMNS)
        }
        Command::Revoke { name } => {
            anyhow::ensure!(
                !name.starts_with(TOKEN_PREFIX),
                "give the token's name, which `token whoami` shows, and not its secret"
            );
            format.print(&store.run(&RevokeToken { name })?, |token| vec![format!("Revoked {}", token.access.user)])
        }
        Command::Whoami => format.print_record(&serde_json::to_value(store.run(&WhoAmI {})?)?),
    }
}
