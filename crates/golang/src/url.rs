//! Go's `net/url`, which keeps a URL as it was written where the WHATWG rules would normalise it.

/// Where in a URL some text stands, which decides what is escaped.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Part {
    Host,
    Userinfo,
    Path,
    QueryComponent,
    Fragment,
}

impl Part {
    fn keeps(self, byte: u8) -> bool {
        let also: &[u8] = match self {
            Self::Host => b"!$&'()*+,;=:[]<>\"",
            Self::Userinfo => b"$&+,;=",
            Self::Path => b"$&+,/:;=@",
            Self::QueryComponent => b"",
            Self::Fragment => b"$&+,/:;=?@!()*",
        };
        byte.is_ascii_alphanumeric() || b"-_.~".contains(&byte) || also.contains(&byte)
    }
}

pub fn escape(text: &[u8], part: Part) -> String {
    let spell = |&byte: &u8| match byte {
        _ if part.keeps(byte) => char::from(byte).to_string(),
        b' ' if part == Part::QueryComponent => "+".into(),
        _ => format!("%{byte:02X}"),
    };
    text.iter().map(spell).collect()
}

fn unescape(text: &str, part: Part) -> Result<Vec<u8>, &'static str> {
    let (mut rest, mut out) = (text.as_bytes(), Vec::with_capacity(text.len()));
    while let Some(&byte) = rest.split_off_first() {
        if byte == b'%' {
            let digits = rest
                .split_off(..2)
                .and_then(|hex| char::from(hex[0]).to_digit(16).zip(char::from(hex[1]).to_digit(16)));
            let byte = digits.map(|(high, low)| (high * 16 + low) as u8);
            out.push(byte.filter(|&b| part != Part::Host || !b.is_ascii() || b == b'%').ok_or("invalid URL escape")?);
        } else if part == Part::Host && byte.is_ascii() && !part.keeps(byte) {
            return Err("invalid character in host name");
        } else {
            out.push(byte);
        }
    }
    Ok(out)
}

/// The parts of a URL. Those held as bytes are unescaped.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Url {
    pub scheme: String,
    pub opaque: String,
    pub userinfo: Option<String>,
    pub host: Vec<u8>,
    pub path: Vec<u8>,
    pub query: String,
    pub fragment: Vec<u8>,
}

impl Url {
    pub fn parse(text: &str) -> Result<Self, &'static str> {
        let (text, fragment) = text.split_once('#').unwrap_or((text, ""));
        if text.contains(|c: char| c.is_ascii_control()) {
            return Err("invalid control character in URL");
        }
        let (scheme, rest) = split_scheme(text)?;
        let (mut rest, query) = rest.split_once('?').unwrap_or((rest, ""));
        let fragment = unescape(fragment, Part::Fragment)?;
        let mut url = Self { scheme: scheme.to_ascii_lowercase(), query: query.into(), fragment, ..Self::default() };
        if !rest.starts_with('/') && !scheme.is_empty() {
            return Ok(Self { opaque: rest.into(), ..url });
        }
        if first_segment_has_colon(rest) {
            return Err("first path segment in URL cannot contain colon");
        }
        if let Some(after) = rest.strip_prefix("//").filter(|after| !scheme.is_empty() || !after.starts_with('/')) {
            let mut host;
            (host, rest) = after.split_at(after.find('/').unwrap_or(after.len()));
            if let Some((userinfo, after_userinfo)) = host.rsplit_once('@') {
                (url.userinfo, host) = (Some(canonical_userinfo(userinfo)?), after_userinfo);
            }
            url.host = parse_host(&url.scheme, host)?;
        }
        Ok(Self { path: unescape(rest, Part::Path)?, ..url })
    }

    /// The host without its port or brackets.
    pub fn hostname(&self) -> &[u8] {
        let colon = self.host.iter().rposition(|&byte| byte == b':').filter(|&at| is_optional_port(&self.host[at..]));
        let name = &self.host[..colon.unwrap_or(self.host.len())];
        name.strip_prefix(b"[").and_then(|name| name.strip_suffix(b"]")).unwrap_or(name)
    }
}

impl std::fmt::Display for Url {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let mut out = if self.scheme.is_empty() { String::new() } else { format!("{}:", self.scheme) };
        out += &self.opaque;
        if self.opaque.is_empty() {
            if !self.host.is_empty() || self.userinfo.is_some() || !(self.scheme.is_empty() || self.path.is_empty()) {
                let userinfo = self.userinfo.as_ref().map(|userinfo| format!("{userinfo}@")).unwrap_or_default();
                out += &format!("//{userinfo}{}", escape(&self.host, Part::Host));
            }
            let path = if self.path == b"*" { "*".into() } else { escape(&self.path, Part::Path) };
            if !path.is_empty() && !path.starts_with('/') && !self.host.is_empty() {
                out += "/";
            } else if out.is_empty() && first_segment_has_colon(&path) {
                out += "./";
            }
            out += &path;
        }
        for (mark, part) in [('?', &self.query), ('#', &escape(&self.fragment, Part::Fragment))] {
            if !part.is_empty() {
                out += &format!("{mark}{part}");
            }
        }
        f.write_str(&out)
    }
}

fn first_segment_has_colon(path: &str) -> bool {
    path.split('/').next().is_some_and(|segment| segment.contains(':'))
}

fn split_scheme(text: &str) -> Result<(&str, &str), &'static str> {
    let is_scheme_char = |c: char| c.is_ascii_alphanumeric() || matches!(c, '+' | '-' | '.');
    match text.split_once(':') {
        Some(("", _)) => Err("missing protocol scheme"),
        Some(parts) if text.as_bytes()[0].is_ascii_alphabetic() && parts.0.chars().all(is_scheme_char) => Ok(parts),
        _ => Ok(("", text)),
    }
}

fn canonical_userinfo(text: &str) -> Result<String, &'static str> {
    if !text.chars().all(|c| c.is_ascii_alphanumeric() || "-._:~!$&'()*+,;=%@".contains(c)) {
        return Err("invalid userinfo");
    }
    let parts = text.splitn(2, ':').map(|part| Ok(escape(&unescape(part, Part::Userinfo)?, Part::Userinfo)));
    Ok(parts.collect::<Result<Vec<_>, &'static str>>()?.join(":"))
}

fn is_optional_port(text: &[u8]) -> bool {
    text.is_empty() || text.strip_prefix(b":").is_some_and(|digits| digits.iter().all(u8::is_ascii_digit))
}

fn parse_host(scheme: &str, host: &str) -> Result<Vec<u8>, &'static str> {
    let port_start = match host.rfind('[') {
        Some(0) => {
            let close = host.rfind(']').ok_or("missing ']' in host")?;
            let address = host[1..close].split("%25").next().unwrap_or_default();
            address.parse::<std::net::Ipv6Addr>().map_err(|_| "invalid IP-literal")?;
            Some(close + 1)
        }
        Some(_) => return Err("invalid IP-literal"),
        None if matches!(scheme, "http" | "https") => host.find(':'),
        None => host.rfind(':'),
    };
    if !is_optional_port(&host.as_bytes()[port_start.unwrap_or(host.len())..]) {
        return Err("invalid port after host");
    }
    unescape(host, Part::Host)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keeps_what_browsers_would_normalise() {
        let text = "https://me:p%40ss@Example.COM:443/a/../b%20c?q=a b#f";
        let url = Url::parse(text).unwrap();
        assert_eq!((url.hostname(), &url.path[..]), (&b"Example.COM"[..], &b"/a/../b c"[..]));
        assert_eq!(url.to_string(), text);
    }

    #[test]
    fn refuses_what_go_refuses() {
        for text in [":a", "1:a", "http://a:b", "http://a b", "http://[1]", "/%zz", "http://a:1:2"] {
            assert!(Url::parse(text).is_err(), "{text}");
        }
    }
}
