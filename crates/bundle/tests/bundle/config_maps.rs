use forelook_bundle::{Format, Part, PartKind, follow_config_map, render_config_map};
use forelook_yaml::Value;

use crate::{deployment, object, parts, refusal, value};

fn annotated(annotations: &str, data: &str) -> String {
    let lines: String = annotations.split(", ").map(|it| format!("    installer.confighub.com/{it}\n")).collect();
    object("v1/ConfigMap", "flags", &format!("  annotations:\n{lines}data: {data}"))
}

fn rendered(part: &Part, content: &str) -> Value {
    let PartKind::ConfigMapData { arguments, template } = &part.kind else { panic!("not expanded") };
    value(&render_config_map(arguments, template, part.format, content).unwrap())
}

#[test]
fn a_file_is_taken_out_and_rendered_back_under_a_hashed_name() {
    let annotations = "toolchain: AppConfig/TOML, appconfig-mode: file, appconfig-source-key: app.toml";
    let text = annotated(annotations, r#"{app.toml: "a = 1\n", other: kept}"#);
    for text in [text.replace("installer.confighub.com/toolchain", "confighub.com/toolchain"), text] {
        let part = &parts("a.yaml", text)[0];
        assert_eq!((&*part.identity, part.format, &*part.text), ("AppConfigMap/shop/flags", Format::Toml, "a = 1\n"));
        let same = rendered(part, &part.text);
        assert_eq!((&same["data"], &same["immutable"]), (&part.value["data"], &Value::Bool(true)));
        assert!(same["metadata"]["name"].text().starts_with("flags-") && same["metadata"]["annotations"].is_null());
        assert_ne!(same["metadata"], rendered(part, "a = 2\n")["metadata"]);
    }
}

#[test]
fn variables_read_back_as_they_were() {
    let data = r#"{B: "2", A: "x y", C: '"quoted"', D: " padded # ", E: "two\nlines", F: ""}"#;
    let text = annotated("toolchain: AppConfig/Env, appconfig-mode: env, appconfig-mutable: 'true'", data);
    let part = &parts("a.yaml", text)[0];
    assert!(part.text.starts_with("A=x y\nB=2\n"), "{}", part.text);
    assert_eq!(rendered(part, &part.text), value(&object("v1/ConfigMap", "flags", &format!("data: {data}"))));
}

#[test]
fn bad_annotations_are_refused() {
    for (annotations, expected) in [
        ("toolchain: Kubernetes/YAML, appconfig-mode: env", "toolchain must be AppConfig/"),
        ("toolchain: AppConfig/Env", "appconfig-mode must be file or env"),
        ("toolchain: AppConfig/Env, appconfig-mode: file", "appconfig-source-key is required"),
        ("toolchain: AppConfig/Env, appconfig-mode: file, appconfig-source-key: b", "no text under \"b\""),
        ("toolchain: AppConfig/Env, appconfig-mode: env, appconfig-mutable: maybe", "must be true or false"),
        ("toolchain: AppConfig/JSON, appconfig-mode: file, appconfig-source-key: a", "is not AppConfig/JSON"),
    ] {
        let message = refusal("a.yaml", annotated(annotations, "{a: '{'}"));
        assert!(message.starts_with("in/a.yaml:1: ConfigMap flags: ") && message.contains(expected), "{message}");
    }
}

#[test]
fn only_references_to_that_config_map_follow_its_name() {
    let pod = "volumes: [{name: flags, configMap: {name: NAME}}, {name: b, secret: {secretName: flags}}]";
    let consumer = |name, map| deployment(name, "", &pod.replace("NAME", map));
    let [old, new] = ["shop/flags", "shop/flags-2"].map(|name| value(&object("v1/ConfigMap", name, "")));
    for (name, expected) in [("cart", "flags-2"), ("shop/cart", "flags-2"), ("bank/cart", "flags")] {
        assert_eq!(follow_config_map(&consumer(name, "flags"), &old, &new).unwrap(), consumer(name, expected));
    }
}
