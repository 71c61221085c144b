//! Go's words for a YAML syntax error, which `fromYaml` hands to templates as a value.

/// The common ones are put as go-yaml puts them.
pub(super) fn in_go_words(error: &forelook_yaml::Error, text: &[u8]) -> String {
    let rest = text.get(error.offset()..).unwrap_or_default();
    let (message, line) = (error.message(), error.position().line);
    let last_line = memchr::memchr_iter(b'\n', text).count() + 1;
    let end_line = last_line + usize::from(!text.ends_with(b"\n"));
    // go-yaml counts the lines of its parser's errors from 0, and names no line if the error is on the first.
    let scanner = |line: usize, problem: &str| (if line > 1 { line } else { 0 }, problem.to_owned());
    let parser = |line: usize, problem: &str| (line - 1, problem.to_owned());
    let closer = if message.contains(']') { ']' } else { '}' };
    let (line, problem) = match message {
        _ if message.starts_with("infinity and NaN") => {
            let number = match rest {
                [b'-', ..] => "-Inf",
                [b'.', b'n' | b'N', ..] => "NaN",
                _ => "+Inf",
            };
            return format!("json: unsupported value: {number}");
        }
        _ if message.starts_with("this alias names no anchor") => {
            let name = rest.iter().skip(1).take_while(|&&byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte));
            (0, format!("unknown anchor '{}' referenced", String::from_iter(name.map(|&byte| char::from(byte)))))
        }
        _ if message.starts_with("an anchor or alias name") => {
            scanner(line, "did not find expected alphabetic or numeric character")
        }
        _ if message.starts_with("the text of a `|`") => scanner(line, "did not find expected comment or line break"),
        _ if matches!(rest, [b',' | b']' | b'}', ..]) && message.ends_with("cannot start a value here") => {
            parser(line, "did not find expected node content")
        }
        _ if message.starts_with("this is never closed") => {
            parser(end_line, &format!("did not find expected ',' or '{closer}'"))
        }
        _ if message.starts_with("expected `,`") => parser(line, &format!("did not find expected ',' or '{closer}'")),
        _ if message.starts_with("this quote is never") => scanner(last_line, "found unexpected end of stream"),
        _ if message.starts_with("unknown escape") => scanner(line, "found unknown escape character"),
        _ if message.starts_with("a list item") => {
            scanner(line, "block sequence entries are not allowed in this context")
        }
        _ if message.starts_with("expected `:`") => scanner(end_line.min(line + 1), "could not find expected ':'"),
        _ if message.starts_with("expected `-`") => parser(line, "did not find expected '-' indicator"),
        _ if message.contains("control character") => (0, "control characters are not allowed".into()),
        _ if rest.starts_with(b":") => scanner(line, "mapping values are not allowed in this context"),
        _ if matches!(rest, [b'\t' | b'@' | b'`' | b'%', ..]) => {
            scanner(line, "found character that cannot start any token")
        }
        _ if ["this line's", "unexpected text", "expected a key"].iter().any(|start| message.starts_with(start)) => {
            parser(line, "did not find expected key")
        }
        _ => scanner(line, message),
    };
    if line == 0 { format!("yaml: {problem}") } else { format!("yaml: line {line}: {problem}") }
}
