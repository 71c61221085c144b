//! A `postgres://` URL, put so that the driver reads it as PostgreSQL's own client does.

use url::{ParseError, Url};

/// The driver passes over any other, such as a misspelt demand for TLS.
const OPTIONS: [&str; 13] = [
    "application_name",
    "dbname",
    "host",
    "hostaddr",
    "options",
    "password",
    "port",
    "sslcert",
    "sslkey",
    "sslmode",
    "sslrootcert",
    "statement-cache-capacity",
    "user",
];

/// The error never quotes the text, which may have a password.
pub fn parse(text: &str) -> Result<Url, String> {
    let mut url = Url::parse(text).map_err(|error| match error {
        ParseError::EmptyHost => "for a socket, write postgres:///DATABASE?host=FOLDER&user=NAME".into(),
        other => other.to_string(),
    })?;
    if url.fragment().is_some() || url.path().contains('@') {
        return Err("write a password's `#`, `/` and `?` as %23, %2F and %3F".into());
    } else if url.host_str().is_some_and(|host| host.contains(',')) {
        return Err("it may name only one host".into());
    } else if url.query_pairs().any(|(key, _)| !OPTIONS.contains(&&*key)) {
        return Err(format!("its options may be {}", OPTIONS.join(", ")));
    }
    let has_authority = url.query_pairs().any(|(key, _)| key == "sslrootcert");
    rewrite_options(&mut url, |option| match option {
        // The driver would check no certificate,
        "sslmode=require" if has_authority => Some("sslmode=verify-ca".into()),
        // never try TLS,
        "sslmode=allow" => Some("sslmode=prefer".into()),
        // and read a space.
        _ => Some(option.replace('+', "%2B")),
    });
    Ok(url)
}

pub fn without_password(url: &Url) -> Url {
    let mut shown = url.clone();
    _ = shown.set_password(None);
    let is_password = |option: &str| url::form_urlencoded::parse(option.as_bytes()).any(|(key, _)| key == "password");
    rewrite_options(&mut shown, |option| (!is_password(option)).then(|| option.into()));
    shown
}

/// `rewrite` takes each `KEY=VALUE` as it is spelled, and may drop it.
fn rewrite_options(url: &mut Url, rewrite: impl Fn(&str) -> Option<String>) {
    let options = Vec::from_iter(url.query().into_iter().flat_map(|query| query.split('&')).filter_map(rewrite));
    url.set_query((!options.is_empty()).then(|| options.join("&")).as_deref());
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_url_that_would_be_misread_is_refused_and_not_quoted() {
        for (url, expected) in [
            ("u:#hunter2@db/a", "%23"),
            ("u:1/hunter2@db/a", "%2F"),
            ("db/a?Password=hunter2", "its options"),
            ("db/a?ssl_mode=verify-full", "its options"),
            ("u:hunter2@db1,db2/a", "one host"),
            ("u:hunter2@/a?host=/run", "for a socket"),
        ] {
            let error = parse(&format!("postgres://{url}")).expect_err(url);
            assert!(!error.contains("hunter2") && error.contains(expected), "{url}: {error}");
        }
    }

    #[test]
    fn options_mean_what_they_do_to_libpq() {
        let query = |options: &str| parse(&format!("postgres://db/a?{options}")).unwrap().query().unwrap().to_owned();
        assert_eq!(query("password=a+b"), "password=a%2Bb");
        assert_eq!(query("sslmode=require"), "sslmode=require");
        assert_eq!(query("sslmode=require&sslrootcert=ca"), "sslmode=verify-ca&sslrootcert=ca");
        assert_eq!(query("sslmode=allow"), "sslmode=prefer");
    }

    #[test]
    fn what_is_shown_leads_to_the_same_database() {
        let url = parse("postgres://u:hunter2@db/a?pass%77ord=hunter2&options=-c%20search_path%3Db").unwrap();
        assert_eq!(without_password(&url).as_str(), "postgres://u@db/a?options=-c%20search_path%3Db");
    }
}
