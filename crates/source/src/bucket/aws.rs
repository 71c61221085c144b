//! The user's AWS keys, found in the order of Amazon's own tools.

use forelook_yaml::{Value, json};
use ureq::http::Method;

use super::hosts::{self, region_of};
use super::profile::Profile;
use super::signature::Keys;
use super::xml;
use crate::address::host_of;
use crate::fetcher::Fetcher;
use crate::http::{self, Call, Egress, Reply};
use crate::{Access, Error, ErrorKind, Secret, program};

pub fn hint(endpoint: &str) -> String {
    let keys = "--supply the source's Secret, or set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY";
    match region_of(endpoint) {
        Some(_) => {
            format!("{keys} (see `aws configure export-credentials`); for an instance's role, use --cloud-metadata")
        }
        None => format!("{keys}, with AWS_ENDPOINT_URL_S3 naming {endpoint}"),
    }
}

/// The user's keys, if they belong to `endpoint`: the one that their set-up names, or else Amazon's own.
pub fn users_keys(fetcher: &Fetcher, endpoint: &str, access: &Access) -> Result<Option<Keys>, Error> {
    let profile = Profile::of(&fetcher.settings.environment);
    let is_theirs = match profile.endpoint("s3") {
        Some(url) => host_of(url) == endpoint && (!access.insecure || url.starts_with("http://")),
        None => region_of(endpoint).is_some() && !access.insecure,
    };
    if !is_theirs || access.proxy.is_some() {
        return Ok(None);
    }
    fetcher.aws_keys.get_or_init(|| find_keys(fetcher, &profile)).clone()
}

fn find_keys(fetcher: &Fetcher, profile: &Profile) -> Result<Option<Keys>, Error> {
    let environment = &fetcher.settings.environment;
    let names = ["AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN"];
    let setting = |name: &str| environment.get(&format!("AWS_{}", name.to_uppercase())).or(profile.get(name));
    if let Some(keys) = keys(names.map(|name| environment.get(name))) {
        Ok(Some(keys))
    } else if let Some((file, role)) = setting("web_identity_token_file").zip(setting("role_arn")) {
        assume_role(fetcher, profile, &read_token(file)?, role, setting("role_session_name").unwrap_or("forelook"))
    } else if let Some(keys) = keys(names.map(|name| profile.get(&name.to_lowercase()))) {
        Ok(Some(keys))
    } else if let Some(command) = profile.get("credential_process") {
        let (shell, flag) = if cfg!(windows) { ("cmd", "/C") } else { ("sh", "-c") };
        let output = program::run(environment.command(shell).args([flag, command]), "", fetcher.settings.timeout);
        let answer = output
            .ok()
            .filter(|output| output.status.success())
            .and_then(|output| json::parse(&String::from_utf8_lossy(&output.stdout)).ok());
        Ok(keys_in(&answer.ok_or_else(|| refused("the AWS profile's `credential_process` failed"))?, "SessionToken"))
    } else if fetcher.settings.cloud_metadata {
        ask_metadata_service(fetcher)
    } else {
        Ok(None)
    }
}

fn refused(cause: impl std::fmt::Display) -> Error {
    Error::new(ErrorKind::Refused, "", cause)
}

fn keys<T: Into<Secret>>([id, secret, token]: [Option<T>; 3]) -> Option<Keys> {
    Some(Keys { id: id?.into(), secret: secret?.into(), token: token.map(T::into) })
}

fn keys_in(answer: &Value, token_field: &str) -> Option<Keys> {
    keys(["AccessKeyId", "SecretAccessKey", token_field].map(|name| answer[name].as_str()))
}

fn read_token(file: &str) -> Result<String, Error> {
    Ok(std::fs::read_to_string(file).map_err(|error| refused(format!("cannot read `{file}`: {error}")))?.trim().into())
}

/// Calls a service that the user's set-up names, which the rules for a repository's addresses do not cover.
fn call_own(fetcher: &Fetcher, call: Call) -> Result<Reply, Error> {
    Call { egress: Some(Egress::Anywhere), ..call }.send(fetcher, &Access::default())?.successful()
}

fn assume_role(
    fetcher: &Fetcher,
    profile: &Profile,
    token: &str,
    role: &str,
    session: &str,
) -> Result<Option<Keys>, Error> {
    let amazons = profile.region().map_or("sts.amazonaws.com".into(), |region| hosts::of_service("sts", region));
    let service = http::parse_url(profile.endpoint("sts").unwrap_or(&format!("https://{amazons}")))?;
    let form = [
        ("Action", "AssumeRoleWithWebIdentity"),
        ("Version", "2011-06-15"),
        ("RoleArn", role),
        ("RoleSessionName", session),
        ("WebIdentityToken", token),
    ];
    let reply = call_own(fetcher, Call::post(service, &form))?;
    Ok(keys(["AccessKeyId", "SecretAccessKey", "SessionToken"].map(|name| xml::first(&reply.text(), name))))
}

/// Asks a container's credential service if there is one, and else the instance's, by IMDSv2.
fn ask_metadata_service(fetcher: &Fetcher) -> Result<Option<Keys>, Error> {
    let environment = &fetcher.settings.environment;
    let relative =
        environment.get("AWS_CONTAINER_CREDENTIALS_RELATIVE_URI").map(|path| format!("http://169.254.170.2{path}"));
    let call = if let Some(url) = relative.as_deref().or(environment.get("AWS_CONTAINER_CREDENTIALS_FULL_URI")) {
        let from_file = environment.get("AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE").map(read_token).transpose()?;
        let token = from_file.as_deref().or(environment.get("AWS_CONTAINER_AUTHORIZATION_TOKEN"));
        Call::get(http::parse_url(url)?).authorized(token.map(Secret::from))
    } else if environment.get("AWS_EC2_METADATA_DISABLED").is_some_and(|value| value.eq_ignore_ascii_case("true")) {
        return Ok(None);
    } else {
        let service = environment
            .get("AWS_EC2_METADATA_SERVICE_ENDPOINT")
            .unwrap_or("http://169.254.169.254")
            .trim_end_matches('/');
        let at = |path: &str| http::parse_url(&format!("{service}/latest/{path}")).map(Call::get);
        let for_token = Call { method: Method::PUT, form: Some("".into()), ..at("api/token")? };
        let token = call_own(fetcher, for_token.header("x-aws-ec2-metadata-token-ttl-seconds", "60"))?;
        let of_role = |role: &str| {
            let credentials = vec![("x-aws-ec2-metadata-token", token.text().into())];
            at(&format!("meta-data/iam/security-credentials/{role}")).map(|call| Call { credentials, ..call })
        };
        of_role(call_own(fetcher, of_role("")?)?.text().trim())?
    };
    Ok(keys_in(&call_own(fetcher, call)?.json()?, "Token"))
}
