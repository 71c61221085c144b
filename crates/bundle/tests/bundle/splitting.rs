use forelook_bundle::{Format, Part, PartKind, split};

use crate::{file, object, parts, upload, value};

const CART: &str = "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: cart # ours\ndata:\n  motd: |\n    héllo\n";

fn texts(parts: &[Part]) -> Vec<&str> {
    parts.iter().map(|part| part.text.as_str()).collect()
}

fn indented(text: &str) -> String {
    format!("- {}\n", text.trim_end().replace('\n', "\n  "))
}

#[test]
fn a_part_is_its_document_as_written() {
    let till = object("v1/Service", "till", "");
    let source = "# Source: shop/templates/cart.yaml\n";
    let found = parts("all.yaml", format!("%YAML 1.1\n---\n{source}{CART}\n\n---\n# none\n--- # till\n{till}...\n"));
    assert_eq!(texts(&found), [format!("{source}{CART}"), format!("# till\n{till}")]);
    let places: Vec<_> = found.iter().map(|it| (it.identity.as_str(), it.file.as_str(), it.line)).collect();
    assert_eq!(
        places,
        [("/ConfigMap/shop/cart", "shop/templates/cart.yaml", 4), ("/Service/shop/till", "all.yaml", 16)]
    );
}

#[test]
fn line_ends_and_encodings_make_no_difference() {
    for (name, clean) in [("a.yaml", CART), ("a.properties", "a=é\nb=2\n"), ("a.json", "{\n\"a\": 1}\n")] {
        let utf16 = format!("\u{feff}{clean}").encode_utf16().flat_map(u16::to_le_bytes).collect();
        let others = [clean.replace('\n', "\r\n"), format!("\u{feff}{clean}"), clean.trim_end().into()];
        for other in others.map(String::into_bytes).into_iter().chain([utf16]) {
            assert_eq!(parts(name, other), parts(name, clean));
        }
    }
}

#[test]
fn empty_lines_that_a_block_scalar_keeps_stay() {
    let text = format!("{}\n\n", CART.replace('|', "|+"));
    let found = parts("a.yaml", format!("{text}---\n"));
    assert_eq!((&found[0].text, found[0].value["data"]["motd"].text()), (&text, "héllo\n\n\n"));
}

#[test]
fn files_without_content_give_nothing_not_even_a_namespace() {
    let empty =
        [("a.yaml", ""), ("b.yaml", "# no\n---\n---\n{}\n"), ("c.json", " "), ("d.env", "# no"), ("e.toml", "")];
    assert_eq!(split(&empty.map(|(name, text)| file(name, text)), "shop", true).unwrap().parts, []);
}

#[test]
fn the_items_of_a_list_equal_objects_that_stand_alone() {
    let till = format!("# the till\n{}", object("v1/Service", "till", ""));
    let items = format!("{}# the till\n{}", indented(CART), indented(&object("v1/Service", "till", "")));
    let found = parts("a.yaml", format!("apiVersion: v1\nitems:\n{items}kind: List\n"));
    assert_eq!(texts(&found), [CART, &till]);
    assert_eq!((found[0].line, found[1].line), (3, 11));
    assert_eq!(texts(&parts("a.yaml", items)), [CART, &till]);
}

#[test]
fn an_item_that_uses_anothers_anchor_is_written_anew() {
    let items = [("a", "data: &shared {size: big}"), ("b", "data: *shared")];
    let items = items.map(|(name, data)| indented(&object("v1/ConfigMap", name, data))).concat();
    let found = parts("a.yaml", format!("apiVersion: v1\nkind: List\nitems:\n{items}"));
    assert_eq!(value(&found[1].text)["data"]["size"].text(), "big");
}

#[test]
fn json_becomes_yaml_whether_alone_in_an_array_a_stream_or_a_typed_list() {
    let json = |name| format!(r#"{{"kind": "Service", "apiVersion": "v1", "metadata": {{"name": "{name}"}}}}"#);
    let typed = r#"{"kind": "ServiceList", "apiVersion": "v1", "items": [
        {"metadata": {"name": "a"}}, {"metadata": {"name": "b"}}]}"#;
    for text in [format!("[{}, {}]", json("a"), json("b")), format!("{}\n{}", json("a"), json("b")), typed.into()] {
        for name in ["a.json", "stdin.yaml"] {
            assert_eq!(texts(&parts(name, &*text)), ["a", "b"].map(|name| object("v1/Service", name, "")));
        }
    }
}

#[test]
fn nothing_of_a_secret_is_kept() {
    let secret = |name| object("v1/Secret", name, "stringData:\n  key: hunter2 ..PLACEHOLDER_key..");
    let list =
        format!("apiVersion: v1\nkind: List\nitems:\n{}#    old: hunter2\n{}", indented(&secret("b")), indented(CART));
    let typed = "{apiVersion: v1, kind: SecretList, items: [{metadata: {name: c}, data: {key: hunter2}}]}";
    let bundle =
        upload("a.yaml", format!("{}---\n{list}---\n{typed}", secret("bank/a").replace("Secret", "secret"))).unwrap();
    let skipped: Vec<_> = bundle.skipped_secrets.iter().map(ToString::to_string).collect();
    assert_eq!(skipped, ["Secret bank/a", "Secret shop/b", "Secret shop/c"]);
    assert_eq!(texts(&bundle.parts), [CART]);
}

#[test]
fn a_file_of_settings_is_one_part_named_by_its_config_name_or_path() {
    for (name, text, format, expected) in [
        ("config/app.properties", "a=1\n", Format::Properties, "config-app"),
        ("a.properties", "configHub.configName=web\n", Format::Properties, "web"),
        ("conf/db.TOML", "a = 1\n", Format::Toml, "conf-db"),
        ("a.toml", "[configHub]\nconfigName = \"web\"\n", Format::Toml, "web"),
        ("a.ini", "[configHub]\nconfigName = web\n", Format::Ini, "web"),
        (".env", "A=1\n", Format::Env, "env"),
        ("web/.env", "A=1\n", Format::Env, "web-env"),
        ("a.yml", "configHub: {configName: web}\n---\nb: 1\n", Format::Yaml, "web"),
        ("a.json", "[1, 2]\n", Format::Json, "a"),
    ] {
        let [part] = &parts(name, text)[..] else { panic!("{name}") };
        assert_eq!((&part.kind, part.format, part.text.as_str()), (&PartKind::AppConfig, format, text));
        assert_eq!(part.identity, format!("AppConfig/{expected}"));
    }
}

#[test]
fn entity_documents_may_stand_beside_resources() {
    let found = parts("a.yaml", format!("EntityType: Space\n---\n{CART}---\nEntityType: Tag\nSlug: v2\n"));
    assert_eq!((found[0].identity.as_str(), found[2].identity.as_str()), ("Entity/Space/", "Entity/Tag/v2"));
    assert_eq!(found[2].kind, PartKind::Entity { entity_type: "Tag".into(), slug: "v2".into() });
}

#[test]
fn a_namespace_is_created_only_if_it_is_lacking() {
    let create = |text: &str, namespace| split(&[file("a.yaml", text)], namespace, true);
    let namespace = object("v1/Namespace", "shop", "");
    assert_eq!(texts(&create(CART, "shop").unwrap().parts), [&namespace, CART]);
    for bundle in [create(&namespace, "shop").unwrap(), create(CART, "kube-system").unwrap()] {
        assert_eq!((bundle.parts.len(), bundle.notes.len()), (1, 1));
    }
    assert_eq!(create(CART, "").unwrap_err().to_string(), "--create-namespace: it needs --namespace");
}
