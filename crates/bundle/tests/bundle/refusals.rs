use forelook_bundle::{MAX_PART_SIZE, split};

use crate::{file, object, refusal};

#[test]
fn a_bad_document_is_refused_with_its_line_in_the_file() {
    let secret = object("v1/Secret", "b", "stringData: {key: hunter2}");
    for (second, expected) in [
        ("a: 1\n b: 2\n", "7: "),
        ("a: *elsewhere\n", "6: "),
        ("port: 80\n", "6: this document has no apiVersion and kind, but the one on line 1 is a resource"),
        ("kind: Pod\n", "6: the Pod has no apiVersion"),
        ("apiVersion: v1\n", "6: the object has no kind"),
        ("apiVersion: v1\nkind: Pod\nmetadata: {generateName: a}\n", "6: the Pod has no metadata.name"),
        (&object("v1/Pod", "12", ""), "6: the Pod's metadata.name must be a string, not a number"),
        (&object("v1/Pod", r#""a\0""#, ""), "6: Pod a? has a control character"),
        ("just words\n", "6: expected a resource or settings, found a string"),
        ("EntityType: Tag\n", "6: the Tag needs a Slug"),
        ("a: \0\n", "6: it holds a NUL"),
        (&(secret.clone() + &object("v1/Pod", "c", "")), "12: `kind` is given twice"),
        (&secret.replace('}', "]"), "10: "),
    ] {
        let message = refusal("a.yaml", format!("{}---\n{second}", object("v1/Service", "a", "")));
        assert!(message.starts_with(&format!("in/a.yaml:{expected}")) && !message.contains("hunter2"), "{message}");
    }
}

#[test]
fn broken_settings_are_refused_with_their_line() {
    for (name, text) in [("a.json", &b"{\n\"a\": }"[..]), ("a.toml", b"a = 1\nb = \n"), ("a.env", b"A=1\nB=\xe9\n")] {
        let message = refusal(name, text);
        assert!(message.starts_with(&format!("in/{name}:2: ")), "{message}");
    }
}

#[test]
fn a_duplicate_names_both_places() {
    let refused = |files: &[_]| split(files, "shop", false).unwrap_err().to_string();
    let files =
        [file("a.yaml", object("v1/Service", "cart", "")), file("b.yaml", object("v2/Service", "shop/cart", ""))];
    assert_eq!(refused(&files), "in/b.yaml:1: Service shop/cart is also defined at in/a.yaml:1");
    let message = refused(&[file("app.env", "A=1"), file("app.toml", "a = 1")]);
    assert!(message.starts_with("in/app.toml:1: AppConfig app is also defined at in/app.env:1"), "{message}");
}

#[test]
fn what_a_preview_made_up_is_refused_by_name() {
    for (rest, expected) in [
        ("  annotations: {forelook/stand-ins: data.id}", "a stand-in (data.id)"),
        ("data: {url: 'https://..PLACEHOLDER_host../'}", "a placeholder"),
        ("data: {--PLACEHOLDER_key--: a}", "a placeholder"),
    ] {
        let message = refusal("a.yaml", object("v1/ConfigMap", "cart", rest));
        assert!(message.starts_with(&format!("in/a.yaml:1: ConfigMap cart holds {expected}")), "{message}");
    }
    assert!(refusal("a.env", "A=1\nB=..PLACEHOLDER_b..").starts_with("in/a.env:2: it holds a placeholder"));
}

#[test]
fn a_part_has_a_largest_size() {
    let comment = format!("#{}", "x".repeat(MAX_PART_SIZE));
    assert!(refusal("a.yaml", object("v1/Pod", "a", &comment)).contains("Pod a is larger than the 64 MiB"));
}
