use forelook_bundle::{Format, format_of_file, format_of_toolchain, identity, is_uploaded, slug, toolchain};

use crate::{object, parts, value};

fn ladder(kind: &str, name: &str) -> Vec<String> {
    parts("a.yaml", object(kind, name, ""))[0].slugs("shop").take(4).collect()
}

#[test]
fn a_slug_gains_the_kind_then_the_namespace_then_a_number() {
    let expected = ["cart", "cart-deployment", "cart-shop-deployment", "cart-shop-deployment-2"];
    assert_eq!(ladder("apps/v1/Deployment", "cart"), expected);
    assert_eq!(ladder("v1/Service", "bank/cart")[..2], ["cart-service", "cart-bank-service"]);
    assert_eq!(ladder("policy/v1/PodDisruptionBudget", "cart")[0], "cart-pdb");
    assert_eq!(ladder("apiextensions.k8s.io/v1/CustomResourceDefinition", "a.b")[..2], ["a.b-crd", "a.b-crd-2"]);
    assert_eq!(ladder("v1/Namespace", "shop")[0], "namespace");
    assert_eq!(ladder("v1/Namespace", "bank")[0], "bank-namespace");
}

#[test]
fn long_names_still_give_different_slugs() {
    let slugs = ladder("v1/Service", &"a".repeat(250));
    assert!(slugs.iter().all(|slug| slug.len() <= 128) && slugs[2] != slugs[3]);
}

#[test]
fn slugs_are_normalised() {
    let uuid = "123e4567-e89b-12d3-a456-426614174000";
    let given = ["system:cart", " _A -- b.c_. ", "日本", uuid];
    assert_eq!(given.map(slug), ["system-cart", "A-b.c", "unnamed", &format!("id{uuid}")]);
}

#[test]
fn only_a_namespaced_object_has_a_namespace_in_its_identity() {
    let of = |kind, name| identity(&value(&object(kind, name, "")), "shop");
    assert_eq!(of("apps/v1/Deployment", "cart"), "apps/Deployment/shop/cart");
    assert_eq!(of("v1/PersistentVolume", "stray/disk"), "/PersistentVolume//disk");
    assert_eq!(of("cert-manager.io/v1/ClusterIssuer", "ca"), "cert-manager.io/ClusterIssuer//ca");
}

#[test]
fn formats_come_from_names_and_content() {
    assert_eq!(["a/b.YML", ".env", "README.md", "a.env/b"].map(is_uploaded), [true, true, false, false]);
    assert_eq!(format_of_file("a.yaml", &object("v1/Pod", "a", "")), Format::Kubernetes);
    assert_eq!([format_of_file("a.yaml", "a: 1"), format_of_file("a.txt", "a: 1")], [Format::Yaml, Format::Text]);
    assert_eq!(format_of_toolchain(toolchain(Format::Toml)), Some(Format::Toml));
    assert_eq!(format_of_toolchain("ConfigHub/YAML"), Some(Format::Yaml));
}
