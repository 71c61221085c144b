//! Small bundles in several formats, in which each Unit holds a few keys.

use std::collections::BTreeMap;

use forelook_merge::Format;
use forelook_store::commands::{Emptying, Upload, UploadFile};
use forelook_yaml::Value;

pub type Entries = BTreeMap<String, String>;
/// By the slug of the Unit.
pub type Source = BTreeMap<&'static str, Entries>;

pub const SPACE: &str = "shop-base";
pub const SLUGS: [&str; 8] = ["web", "plain-configmap", "flags", "toml", "properties", "json", "ini", "yaml"];

pub fn format_of(slug: &str) -> Format {
    match slug {
        "web" | "plain-configmap" => Format::Kubernetes,
        "flags" => Format::Env,
        slug => forelook_bundle::format_of_file(&format!("a.{slug}"), "a: b"),
    }
}

fn lines(entries: &Entries, pattern: &str) -> String {
    entries.iter().map(|(key, value)| pattern.replace("KEY", key).replace("VALUE", value)).collect()
}

/// What the Unit holds.
pub fn text_of(slug: &str, entries: &Entries) -> String {
    let (head, pattern, tail) = match slug {
        "web" => (
            "# The shop.\napiVersion: apps/v1\nkind: Deployment\nmetadata: {name: web}\nspec:\n  template:\n    spec:\n      \
             containers:\n      - name: main\n        envFrom: [{configMapRef: {name: plain}}]\n        env:\n        \
             - {name: fixed, value: same}\n",
            "        - name: KEY # why\n          value: VALUE\n",
            "",
        ),
        "plain-configmap" => {
            ("apiVersion: v1\nkind: ConfigMap\nmetadata: {name: plain}\ndata:\n  fixed: same\n", "  KEY: VALUE\n", "")
        }
        "flags" => ("fixed=same\n", "KEY=VALUE\n", ""),
        "toml" => ("fixed = 'same'\n", "# About KEY.\nKEY = 'VALUE'\n", ""),
        "json" => ("{\n", "  \"KEY\": \"VALUE\",\n", "  \"fixed\": \"same\"\n}\n"),
        "yaml" => ("fixed: same\n", "KEY: VALUE\n", ""),
        _ => ("# Settings.\nfixed = same\n", "KEY = VALUE\n", ""),
    };
    format!("{head}{}{tail}", lines(entries, pattern))
}

pub fn entries_of(slug: &str, document: &Value) -> Entries {
    let pair = |(key, value): &(forelook_yaml::Str, Value)| (key.to_string(), value.text().to_owned());
    let variable = |item: &Value| (item["name"].text().into(), item["value"].text().into());
    let mut entries: Entries = match slug {
        "web" => {
            document["spec"]["template"]["spec"]["containers"].items()[0]["env"].items().iter().map(variable).collect()
        }
        "plain-configmap" => document["data"].entries().iter().map(pair).collect(),
        _ => document.entries().iter().map(pair).collect(),
    };
    assert_eq!(entries.remove("fixed").as_deref(), Some("same"));
    entries
}

pub fn upload_of(bundle: &Source) -> Upload {
    let file = |(slug, entries): (&&str, &Entries)| match *slug {
        "web" | "plain-configmap" => (format!("{slug}.yaml"), text_of(slug, entries)),
        "flags" => {
            let head = "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: flags\n  annotations:\n    \
                        installer.confighub.com/toolchain: AppConfig/Env\n    \
                        installer.confighub.com/appconfig-mode: env\ndata:\n  fixed: same\n";
            ("flags.yaml".into(), head.to_owned() + &lines(entries, "  KEY: VALUE\n"))
        }
        _ => (format!("{slug}.{slug}"), text_of(slug, entries)),
    };
    let constant = ("account.yaml".into(), "{apiVersion: v1, kind: ServiceAccount, metadata: {name: web}}\n".into());
    let files = bundle.iter().map(file).chain([constant]);
    Upload {
        files: files.map(|(path, text)| UploadFile { shown: path.clone(), path, content: text.into() }).collect(),
        component: "shop".into(),
        emptying: Emptying::Allowed,
        ..Upload::default()
    }
}
