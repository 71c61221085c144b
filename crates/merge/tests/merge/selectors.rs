use forelook_merge::Format::Kubernetes;
use forelook_merge::{Schemas, Selector, changes, parse};

use crate::edited;
use crate::kubernetes::CART;

fn in_pod(selector: &str) -> Selector {
    format!("spec.template.spec.{selector}").parse().unwrap()
}

#[test]
fn selectors_name_what_exists_and_what_could_be_added() {
    let cart = &parse(Kubernetes, CART).unwrap()[0];
    for (selector, expected) in [
        ("containers.?name=app;@0.env.*.value", &["containers[app].env[A].value", "containers[app].env[B].value"][..]),
        ("containers.0.args.1", &["containers[app].args[1]"]),
        ("containers[*].volumeMounts[/two]", &["containers[app].volumeMounts[/two]"]),
        ("containers.*.env.?name=C", &["containers[app].env[C]"]),
        ("nodeSelector.a~1b/c", &["nodeSelector[\"a.b/c\"]"]),
        ("containers.?name=other.image", &[]),
        ("containers.7", &[]),
        ("containers.0.image.tag", &[]),
    ] {
        let paths = in_pod(selector).expand(cart);
        assert_eq!(Vec::from_iter(paths.iter().map(|path| path.to_string().split_off(19))), expected);
        for path in paths {
            let typed_back: Selector = path.to_string().parse().unwrap();
            assert!(in_pod(selector).covers(&path, cart) && typed_back.expand(cart) == [path], "{selector}");
        }
    }
}

#[test]
fn a_change_touches_what_is_above_it_and_what_it_alters_below() {
    let added = ("      volumes:", "      - name: side\n        image: x\n      volumes:");
    for (selector, edit, expected) in [
        ("containers", ("cart:1", "cart:2"), true),
        ("containers.0.image", ("cart:1", "cart:2"), true),
        ("containers.?name=side.image", ("cart:1", "cart:2"), false),
        ("containers.?name=side.image", added, true),
        ("containers.*.env", added, false),
        ("containers[app].args[0]", ("--a=1", "--a=2"), true),
        ("containers[app].args[0]", ("--b=1", "--b=2"), false),
    ] {
        let change = &changes(Kubernetes, CART, &edited(CART, &[edit]), &Schemas::default()).unwrap()[0];
        assert_eq!(in_pod(selector).is_touched_by(change), expected, "{selector}");
        assert!("".parse::<Selector>().unwrap().is_touched_by(change));
    }
}

#[test]
fn malformed_selectors_are_refused() {
    for selector in ["a..b", "a.", ".a", "a[", "a[]", "a[\"b]", "a.?name", "a[b]c"] {
        assert!(selector.parse::<Selector>().is_err(), "{selector}");
    }
}
