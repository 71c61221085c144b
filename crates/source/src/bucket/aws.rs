//! The user's AWS set-up, and the hosts that it belongs to.

use std::collections::BTreeMap;

use forelook_yaml::{Value, json};
use ureq::http::Method;

use super::client::element;
use super::signature::Keys;
use crate::address::host_of;
use crate::fetcher::Fetcher;
use crate::http::{self, Call, Egress, Reply};
use crate::{Access, Environment, Error, ErrorKind, Secret, program};

type Profile = BTreeMap<String, String>;

/// `None` unless the endpoint is Amazon's S3; then its region, if it names one. Other names under `amazonaws.com`
/// can be anybody's.
pub fn region_of(endpoint: &str) -> Option<Option<&str>> {
    let service = endpoint.trim_end_matches(".cn").strip_suffix(".amazonaws.com")?.strip_prefix("s3")?;
    let service = service.trim_start_matches("-fips").trim_start_matches(".dualstack");
    if service.is_empty() {
        Some(None)
    } else {
        service.strip_prefix(['.', '-']).filter(|region| is_region(region)).map(Some)
    }
}

fn is_region(text: &str) -> bool {
    text.rsplit_once('-').is_some_and(|(words, number)| {
        number.parse::<u8>().is_ok()
            && words.contains('-')
            && words.bytes().all(|byte| byte.is_ascii_lowercase() || byte == b'-')
    })
}

/// Where Amazon serves a bucket of `region`, if that is not at `endpoint`.
pub fn regional_host(endpoint: &str, region: &str) -> Option<String> {
    let country = if region.starts_with("cn-") { ".cn" } else { "" };
    (region_of(endpoint)?.unwrap_or("us-east-1") != region && is_region(region))
        .then(|| format!("s3.{region}.amazonaws.com{country}"))
}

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
    let environment = &fetcher.settings.environment;
    let profile = profile(environment);
    let named = environment
        .get("AWS_ENDPOINT_URL_S3")
        .or(environment.get("AWS_ENDPOINT_URL"))
        .or(profile.get("endpoint_url").map(String::as_str));
    let is_theirs = match named {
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
    if let Some(keys) = keys(names.map(|name| environment.get(name))) {
        Ok(Some(keys))
    } else if let Some((file, role)) =
        environment.get("AWS_WEB_IDENTITY_TOKEN_FILE").zip(environment.get("AWS_ROLE_ARN"))
    {
        assume_role(fetcher, &read_token(file)?, role)
    } else if let Some(keys) = keys(names.map(|name| profile.get(&name.to_lowercase()))) {
        Ok(Some(keys))
    } else if let Some(command) = profile.get("credential_process") {
        let output = program::run(environment.command("sh").args(["-c", command]), "", fetcher.settings.timeout);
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

/// The settings of the chosen profile. The credentials file overrides the configuration file.
fn profile(environment: &Environment) -> Profile {
    let name = environment.get("AWS_PROFILE").unwrap_or("default");
    let mut profile = Profile::new();
    for (variable, default) in [("AWS_CONFIG_FILE", ".aws/config"), ("AWS_SHARED_CREDENTIALS_FILE", ".aws/credentials")]
    {
        let file = environment.path(variable).or_else(|| environment.in_home(default));
        let mut is_chosen = false;
        for line in file.and_then(|file| std::fs::read_to_string(file).ok()).unwrap_or_default().lines().map(str::trim)
        {
            if let Some((section, _)) = line.strip_prefix('[').and_then(|line| line.split_once(']')) {
                is_chosen = section.trim_start_matches("profile ").trim() == name;
            } else if let Some((key, value)) = line.split_once('=').filter(|_| is_chosen) {
                profile.insert(key.trim().to_lowercase(), value.trim().into());
            }
        }
    }
    profile
}

/// Calls a service that the user's set-up names, which the rules for a repository's addresses do not cover.
fn call_own(fetcher: &Fetcher, call: Call) -> Result<Reply, Error> {
    Call { egress: Some(Egress::Anywhere), ..call }.send(fetcher, &Access::default())?.successful()
}

fn assume_role(fetcher: &Fetcher, token: &str, role: &str) -> Result<Option<Keys>, Error> {
    let environment = &fetcher.settings.environment;
    let regional = environment
        .get("AWS_REGION")
        .map_or("https://sts.amazonaws.com".into(), |region| format!("https://sts.{region}.amazonaws.com"));
    let service = http::parse_url(environment.get("AWS_ENDPOINT_URL_STS").unwrap_or(&regional))?;
    let form = [
        ("Action", "AssumeRoleWithWebIdentity"),
        ("Version", "2011-06-15"),
        ("RoleArn", role),
        ("RoleSessionName", environment.get("AWS_ROLE_SESSION_NAME").unwrap_or("forelook")),
        ("WebIdentityToken", token),
    ];
    let reply = call_own(fetcher, Call::post(service, &form))?;
    Ok(keys(["AccessKeyId", "SecretAccessKey", "SessionToken"].map(|name| element(&reply.text(), name))))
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_amazons_own_endpoints_count_as_amazons() {
        assert_eq!(region_of("s3.amazonaws.com"), Some(None));
        for endpoint in
            ["s3.eu-west-1.amazonaws.com", "s3-eu-west-1.amazonaws.com", "s3-fips.dualstack.eu-west-1.amazonaws.com"]
        {
            assert_eq!(region_of(endpoint), Some(Some("eu-west-1")));
        }
        for endpoint in
            ["s3-mine-1.eu-west-1.elb.amazonaws.com", "s3.amazonaws.com.example", "s3x.amazonaws.com", "s3.example"]
        {
            assert_eq!(region_of(endpoint), None, "{endpoint}");
        }
        assert_eq!(regional_host("s3.amazonaws.com", "eu-west-1").as_deref(), Some("s3.eu-west-1.amazonaws.com"));
        assert_eq!(regional_host("s3.example", "eu-west-1"), None);
    }
}
