//! A server's tokens, and browsers' sign-ins. Of a secret, only its digest is stored.

use jiff::{SignedDuration, Timestamp};
use ring::rand::SystemRandom;

use crate::access::{Access, Role};
use crate::error::{Error, ErrorKind, Result, invalid, not_found, refused, storage};
use crate::guards::Clearance;
use crate::model::{Digest, record};
use crate::names::check_slug;
use crate::sql::{Command, Session};

/// It lets a scanner find a token that has leaked.
pub const TOKEN_PREFIX: &str = "flk_";
pub const SIGN_IN_LIFETIME: SignedDuration = SignedDuration::from_hours(12);

record! {
    pub struct Token {
        /// Its `User` is the token's name.
        pub access: Access,
        pub created_by: String,
        pub created_at: String,
        /// Empty for never.
        pub expires_at: String,
        pub revoked_at: String,
    }

    pub struct CreateToken {
        pub access: Access,
        /// With none, it lasts until it is revoked.
        pub lifetime_seconds: Option<i64>,
    }

    pub struct NewToken {
        pub token: Token,
        /// It cannot be read again.
        pub secret: String,
    }

    pub struct ListTokens {}

    pub struct RevokeToken {
        pub name: String,
    }

    /// What the caller may do.
    pub struct WhoAmI {}
}

/// Makes the token `admin`, if the store has never had a token.
pub struct FirstToken;

/// Gives what a secret may do.
pub enum Authenticate {
    Token(String),
    SignIn(String),
}

/// Exchanges a token for the secret of a sign-in, which ends when the token does, if not before.
pub struct SignIn(pub String);

pub struct SignOut(pub String);

fn new_secret() -> Result<String> {
    let bytes: [u8; 32] = ring::rand::generate(&SystemRandom::new()).map_err(|_| storage("no entropy"))?.expose();
    Ok(format!("{TOKEN_PREFIX}{}", hex::encode(bytes)))
}

fn unauthenticated(message: &str) -> Error {
    Error::new(ErrorKind::Unauthenticated, message)
}

impl Token {
    fn check_live(&self, now: Timestamp) -> Result<()> {
        match self.expires_at.parse::<Timestamp>() {
            _ if !self.revoked_at.is_empty() => Err(unauthenticated("the token is revoked")),
            Ok(end) if end <= now => Err(unauthenticated(&format!("the token expired at {end}"))),
            _ => Ok(()),
        }
    }
}

impl Session<'_> {
    /// Each with its digest.
    fn tokens(&mut self) -> Result<Vec<(String, Token)>> {
        let rows: Vec<(String, String)> = self.connection.rows("SELECT digest, body FROM tokens", &[])?;
        rows.into_iter().map(|(digest, body)| Ok((digest, serde_json::from_str(&body)?))).collect()
    }

    fn live_token(&mut self, name: &str) -> Result<Option<(String, Token)>> {
        let is_it = |token: &Token, now| token.access.user == name && token.check_live(now).is_ok();
        Ok(self.tokens()?.into_iter().find(|(_, token)| is_it(token, self.now)))
    }

    fn save_token(&mut self, digest: String, token: &Token) -> Result<()> {
        let sql = "INSERT INTO tokens VALUES ($1, $2) ON CONFLICT (digest) DO UPDATE SET body = excluded.body";
        self.write_now(sql, [digest.into(), serde_json::to_string(token)?.into()])
    }
}

impl Command for CreateToken {
    type Output = NewToken;

    fn writes(&self) -> bool {
        true
    }

    fn run(&self, session: &mut Session) -> Result<NewToken> {
        session.access.require_whole_store(Role::Admin)?;
        let Access { user: name, components, clearances, .. } = &self.access;
        check_slug("the token's name", name)?;
        components.iter().try_for_each(|slug| check_slug("the Component", slug))?;
        Clearance::parse(clearances)?;
        if session.live_token(name)?.is_some() {
            return Err(refused(format!("there is a token {name} already; revoke it, or choose another name")));
        }
        let end = |seconds| {
            let end = session.now.checked_add(SignedDuration::from_secs(seconds)).ok().filter(|_| seconds > 0);
            end.map(|end| format!("{end:.0}"))
                .ok_or_else(|| invalid("a token must last a second or more, and end before the year 10000"))
        };
        let token = Token {
            access: self.access.clone(),
            created_by: session.access.user.clone(),
            created_at: session.now_text.clone(),
            expires_at: self.lifetime_seconds.map(end).transpose()?.unwrap_or_default(),
            revoked_at: String::new(),
        };
        let secret = new_secret()?;
        session.save_token(Digest::of(&secret).0, &token)?;
        Ok(NewToken { token, secret })
    }
}

impl Command for FirstToken {
    type Output = Option<NewToken>;

    fn writes(&self) -> bool {
        true
    }

    fn run(&self, session: &mut Session) -> Result<Option<NewToken>> {
        let create = CreateToken { access: Access::full("admin"), lifetime_seconds: None };
        session.tokens()?.is_empty().then(|| create.run(session)).transpose()
    }
}

impl Command for ListTokens {
    type Output = Vec<Token>;

    fn run(&self, session: &mut Session) -> Result<Vec<Token>> {
        session.access.require_whole_store(Role::Admin)?;
        let mut tokens = Vec::from_iter(session.tokens()?.into_iter().map(|(_, token)| token));
        tokens.sort_by(|a, b| (&a.access.user, &a.created_at).cmp(&(&b.access.user, &b.created_at)));
        Ok(tokens)
    }
}

impl Command for RevokeToken {
    type Output = Token;

    fn writes(&self) -> bool {
        true
    }

    fn run(&self, session: &mut Session) -> Result<Token> {
        session.access.require_whole_store(Role::Admin)?;
        // It is not quoted, since it may be the secret.
        let missing = || not_found("no token in use has that name; `forelook token list` has the names");
        let (digest, token) = session.live_token(&self.name)?.ok_or_else(missing)?;
        let token = Token { revoked_at: session.now_text.clone(), ..token };
        session.save_token(digest, &token).map(|()| token)
    }
}

impl Command for WhoAmI {
    type Output = Access;

    fn run(&self, session: &mut Session) -> Result<Access> {
        Ok(session.access.clone())
    }
}

impl Command for Authenticate {
    type Output = Access;

    fn run(&self, session: &mut Session) -> Result<Access> {
        let mut rows: Vec<(String,)> = match self {
            Self::Token(secret) => {
                session.connection.rows("SELECT body FROM tokens WHERE digest = $1", &[Digest::of(secret).0.into()])?
            }
            Self::SignIn(secret) => session.connection.rows(
                "SELECT body FROM sign_ins JOIN tokens ON tokens.digest = token \
                 WHERE sign_ins.digest = $1 AND expires > $2",
                &[Digest::of(secret).0.into(), session.now.as_second().into()],
            )?,
        };
        let (body,) = rows.pop().ok_or_else(|| unauthenticated("the token is not one of this server's"))?;
        let token: Token = serde_json::from_str(&body)?;
        token.check_live(session.now).map(|()| token.access)
    }
}

impl Command for SignIn {
    type Output = String;

    fn writes(&self) -> bool {
        true
    }

    fn run(&self, session: &mut Session) -> Result<String> {
        Authenticate::Token(self.0.clone()).run(session)?;
        let (secret, now) = (new_secret()?, session.now.as_second());
        session.write_now("DELETE FROM sign_ins WHERE expires <= $1", [now.into()])?;
        let row =
            [Digest::of(&secret).0.into(), Digest::of(&self.0).0.into(), (now + SIGN_IN_LIFETIME.as_secs()).into()];
        session.write_now("INSERT INTO sign_ins VALUES ($1, $2, $3)", row).map(|()| secret)
    }
}

impl Command for SignOut {
    type Output = ();

    fn writes(&self) -> bool {
        true
    }

    fn run(&self, session: &mut Session) -> Result<()> {
        session.write_now("DELETE FROM sign_ins WHERE digest = $1", [Digest::of(&self.0).0.into()])
    }
}
