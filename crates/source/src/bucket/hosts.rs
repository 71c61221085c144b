//! Where the large providers serve a bucket.

/// `None` unless the endpoint is Amazon's S3; then its region, if it names one. Other names under `amazonaws.com`
/// can be anybody's.
pub fn region_of(endpoint: &str) -> Option<Option<&str>> {
    let service =
        endpoint.trim_end_matches(":443").trim_end_matches(".cn").strip_suffix(".amazonaws.com")?.strip_prefix("s3")?;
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

pub fn of_service(service: &str, region: &str) -> String {
    format!("{service}.{region}.amazonaws.com{}", if region.starts_with("cn-") { ".cn" } else { "" })
}

/// Where Amazon serves a bucket of `region`, if that is not at `endpoint`.
fn regional_host(endpoint: &str, region: &str) -> Option<String> {
    let service = if endpoint.starts_with("s3-fips") { "s3-fips" } else { "s3" };
    (region_of(endpoint)?.unwrap_or("us-east-1") != region && is_region(region)).then(|| of_service(service, region))
}

/// A bucket's root, with no closing `/`. The large providers want its name in the host, and some accept nothing else.
pub fn root_url(scheme: &str, endpoint: &str, region: &str, name: &str) -> String {
    let host = regional_host(endpoint, region).unwrap_or_else(|| endpoint.into());
    let domain = host.split(':').next().unwrap_or_default();
    let is_large =
        region_of(&host).is_some() || domain == "storage.googleapis.com" || domain.ends_with(".aliyuncs.com");
    // Their certificates cover one label.
    let is_label = name.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-'));
    if is_large && is_label { format!("{scheme}://{name}.{host}") } else { format!("{scheme}://{host}/{name}") }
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
    }

    #[test]
    fn a_bucket_is_addressed_as_fluxs_client_does_it() {
        for (endpoint, name, expected) in [
            ("s3.amazonaws.com", "b", "https://b.s3.eu-west-1.amazonaws.com"),
            ("s3.amazonaws.com:443", "b.c", "https://s3.eu-west-1.amazonaws.com/b.c"),
            ("s3-fips.us-east-1.amazonaws.com", "b", "https://b.s3-fips.eu-west-1.amazonaws.com"),
            ("oss-eu-west-1.aliyuncs.com", "b", "https://b.oss-eu-west-1.aliyuncs.com"),
            ("storage.googleapis.com", "b", "https://b.storage.googleapis.com"),
            ("storage.googleapis.com", "b:1", "https://storage.googleapis.com/b:1"),
            ("s3.example:9000", "b", "https://s3.example:9000/b"),
        ] {
            assert_eq!(root_url("https", endpoint, "eu-west-1", name), expected);
        }
    }
}
