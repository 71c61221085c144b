//! Identities, list keys and exclusive fields.

use forelook_merge::Format::Kubernetes;
use forelook_merge::{Merge, Schemas, changes, parse, take};

use crate::{both_apply, clash, conflicts, edited, gives, merge, merge_allowing};

pub const CART: &str = "\
# The cart.
kind: Deployment
apiVersion: apps/v1
metadata:
  name: cart
  namespace: shop
spec:
  replicas: 2 # enough
  strategy:
    type: RollingUpdate
  template:
    spec:
      containers:
      - name: app
        image: cart:1
        args: [--a=1, --b=1, --c=1]
        env:
        - name: A
          value: a
        # About B.
        - name: B
          value: b
        volumeMounts:
        - name: data
          mountPath: /one
        - name: data
          mountPath: /two
      volumes:
      - name: data
        emptyDir: {}
";

const SERVICE: &str = "\
apiVersion: v1
kind: Service
metadata:
  name: dns
spec:
  ports:
  - port: 53
    targetPort: 1
  - port: 53
    protocol: UDP
    targetPort: 2
";

const APP: &str = "spec.template.spec.containers[app]";
const A: &str = "        - name: A\n          value: a\n";
const SCALED: (&str, &str) = ("replicas: 2", "replicas: 5");
const UPGRADED: (&str, &str) = ("cart:1", "cart:2");

#[test]
fn different_edits_of_a_field_conflict_and_identical_ones_do_not() {
    clash(Kubernetes, CART, &[SCALED], &[("replicas: 2", "replicas: 3")], "BothChanged spec.replicas");
    gives(Kubernetes, CART, &[SCALED], &[SCALED, UPGRADED], &edited(CART, &[SCALED, UPGRADED]));
}

#[test]
fn a_removal_conflicts_with_an_edit_below_it() {
    let (removed, changed) = ([(A, "")], [("value: a", "value: z")]);
    clash(Kubernetes, CART, &changed, &removed, &format!("DeleteShadowed {APP}.env[A]"));
    clash(Kubernetes, CART, &removed, &changed, &format!("UnresolvedPath {APP}.env[A]"));
}

#[test]
fn an_emptied_side_conflicts_with_an_edited_one() {
    for base in [CART, &format!("{CART}---\n{SERVICE}")] {
        clash(Kubernetes, base, &[(base, "")], &[SCALED], "UnresolvedPath .");
        assert_eq!(merge(Kubernetes, [base, base, ""]).text, "");
    }
    clash(Kubernetes, CART, &[SCALED], &[(CART, "")], "DeleteShadowed .");
}

#[test]
fn a_renamed_object_still_gets_the_sources_edits() {
    both_apply(Kubernetes, CART, &[("name: cart", "name: basket"), ("shop", "test")], &[UPGRADED]);
}

#[test]
fn an_object_that_was_added_locally_stays_once() {
    let local = [("emptyDir: {}\n", &*format!("emptyDir: {{}}\n---\n{SERVICE}"))];
    both_apply(Kubernetes, CART, &local, &[UPGRADED]);
    gives(Kubernetes, CART, &local, &[local[0], UPGRADED], &edited(CART, &[local[0], UPGRADED]));
}

#[test]
fn several_objects_pair_by_identity() {
    let base = format!("{SERVICE}---\n{CART}");
    let swapped = format!("{CART}---\n{SERVICE}");
    gives(Kubernetes, &base, &[(&base, &swapped)], &[UPGRADED], &edited(&swapped, &[UPGRADED]));
    clash(Kubernetes, &base, &[SCALED], &[(CART, "")], "DeleteShadowed apps/Deployment/shop/cart");
}

#[test]
fn one_volume_can_be_mounted_twice() {
    both_apply(
        Kubernetes,
        CART,
        &[("/one\n", "/one\n          readOnly: true\n")],
        &[("/two\n", "/two\n          subPath: x\n")],
    );
}

#[test]
fn ports_are_keyed_by_number_and_protocol_which_defaults_to_tcp() {
    both_apply(Kubernetes, SERVICE, &[("targetPort: 1", "targetPort: 7")], &[("targetPort: 2", "targetPort: 8")]);
    both_apply(Kubernetes, SERVICE, &[("targetPort: 1", "targetPort: 7")], &[("53\n", "53\n    protocol: TCP\n")]);
    clash(
        Kubernetes,
        SERVICE,
        &[("Port: 1", "Port: 7")],
        &[("Port: 1", "Port: 8")],
        "BothChanged spec.ports[53/TCP].targetPort",
    );
}

#[test]
fn a_list_that_repeats_a_key_is_one_value() {
    let base = edited(CART, &[("name: B", "name: A")]);
    both_apply(Kubernetes, &base, &[SCALED], &[("value: b", "value: $(A)z")]);
    clash(
        Kubernetes,
        &base,
        &[("value: a", "value: x1")],
        &[("value: b", "value: z")],
        &format!("BothChanged {APP}.env"),
    );
}

#[test]
fn arguments_are_never_united() {
    let conflict = format!("BothChanged {APP}.args");
    both_apply(Kubernetes, CART, &[SCALED], &[("--b=1", "--b=2")]);
    both_apply(Kubernetes, CART, &[("--a=1", "--a=2")], &[("--c=1", "--c=2")]);
    clash(Kubernetes, CART, &[("--b=1", "--b=3")], &[("--b=1", "--b=2")], &conflict);
    clash(Kubernetes, CART, &[("[", "[--x=1, ")], &[("]", ", --x=2]")], &conflict);
}

#[test]
fn additions_at_one_end_of_a_list_without_keys_conflict() {
    clash(Kubernetes, CART, &[("]", ", --x]")], &[("]", ", --y]")], &format!("BothChanged {APP}.args"));
}

#[test]
fn objects_in_a_list_merge_as_they_do_alone() {
    let wrap = |text: &str| {
        text.lines().fold("apiVersion: v1\nkind: List\nitems:\n-".to_owned(), |all, line| all + "\n  " + line) + "\n"
    };
    let texts = [&[][..], &[SCALED, ("value: a", "value: x1")], &[("replicas: 2", "replicas: 3"), UPGRADED]]
        .map(|it| edited(CART, it));
    let alone = merge(Kubernetes, texts.each_ref().map(String::as_str));
    for source in [&wrap(&texts[2]), &texts[2]] {
        let wrapped = merge(Kubernetes, [&wrap(&texts[0]), &wrap(&texts[1]), source]);
        assert_eq!((wrapped.text, &wrapped.conflicts), (wrap(&alone.text), &alone.conflicts));
    }
}

#[test]
fn untouched_fields_keep_their_order_and_new_ones_join_their_neighbours() {
    let new = [("        args", "        # Pull it.\n        imagePullPolicy: Always # every time\n        args")];
    both_apply(Kubernetes, CART, &[("name: app", "name: app # ours"), SCALED], &new);
}

#[test]
fn a_reordering_by_one_side_applies() {
    let (moved, changed) = ([(A, ""), ("value: b\n", &*format!("value: b\n{A}"))], [("value: a", "value: z")]);
    both_apply(Kubernetes, CART, &changed, &moved);
    gives(Kubernetes, CART, &moved, &changed, &edited(&edited(CART, &moved), &changed));
}

#[test]
fn different_alternatives_never_stand_together() {
    let reference = [("value: a", "valueFrom: {secretKeyRef: {name: s, key: k}}")];
    both_apply(Kubernetes, CART, &[SCALED], &reference);
    clash(Kubernetes, CART, &reference, &[("value: a", "value: z")], &format!("ExclusiveWithheld {APP}.env[A]"));
    let (claim, host) = ([("emptyDir: {}", "secret: {secretName: s}")], [("emptyDir: {}", "hostPath: {path: /}")]);
    clash(Kubernetes, CART, &claim, &host, "ExclusiveWithheld spec.template.spec.volumes[data]");
    let tuned = [("RollingUpdate\n", "RollingUpdate\n    rollingUpdate: {maxSurge: 1}\n")];
    clash(Kubernetes, CART, &tuned, &[("RollingUpdate", "Recreate")], "ExclusiveWithheld spec.strategy");
}

#[test]
fn a_withheld_change_is_a_conflict_that_can_be_taken_later() {
    let source = edited(CART, &[SCALED, UPGRADED]);
    let merged =
        merge_allowing(Kubernetes, [CART, CART, &source], &|change| change.place.to_string() != "spec.replicas");
    assert_eq!((conflicts(&merged), &merged.text), (vec!["Withheld spec.replicas".into()], &edited(CART, &[UPGRADED])));
    assert_eq!(take(Kubernetes, &merged.text, &source, &merged.conflicts[0].change.place).unwrap(), source);
}

#[test]
fn adoption_keeps_the_text_and_reports_every_difference() {
    let (source, schemas) = (&edited(CART, &[SCALED, (A, "")]), &Schemas::default());
    let merged =
        Merge { format: Kubernetes, base: None, local: CART, source, schemas, allows: &|_| true }.run().unwrap();
    assert_eq!(conflicts(&merged), ["BothChanged spec.replicas".into(), format!("BothChanged {APP}.env[A]")]);
    assert_eq!(merged.text, CART);
}

fn changed_places(old: &str, edit: (&str, &str), schemas: &Schemas) -> Vec<String> {
    let found = changes(Kubernetes, old, &edited(old, &[edit]), schemas).unwrap();
    found.iter().map(|change| change.place.to_string()).collect()
}

#[test]
fn a_custom_kind_has_keys_only_if_its_definition_says_so() {
    let crd = "{kind: CustomResourceDefinition, spec: {group: example.com, names: {kind: Shop}, versions: [{name: v1,
        schema: {openAPIV3Schema: {properties: {containers: {x-kubernetes-list-map-keys: [name]}}}}}]}}";
    let shop = "{apiVersion: example.com/v1, kind: Shop, containers: [{name: a, image: old}]}";
    let known = Schemas::of_crds(&parse(Kubernetes, crd).unwrap());
    assert_eq!(changed_places(shop, ("old", "new"), &Schemas::default()), ["containers"]);
    assert_eq!(changed_places(shop, ("old", "new"), &known), ["containers[a].image"]);
}

#[test]
fn built_in_lists_have_their_keys() {
    let admission = "admissionregistration.k8s.io/v1";
    for (api_version, kind, body, place) in [
        ("v1", "ServiceAccount", "secrets: [{name: a, x: old}]", "secrets[a].x"),
        ("v1", "Pod", "spec: {hostAliases: [{ip: a, x: old}]}", "spec.hostAliases[a].x"),
        ("v1", "Pod", "metadata: {ownerReferences: [{uid: a, x: old}]}", "metadata.ownerReferences[a].x"),
        (
            admission,
            "MutatingWebhookConfiguration",
            "webhooks: [{name: a, matchConditions: [{name: b, x: old}]}]",
            "webhooks[a].matchConditions[b].x",
        ),
        (admission, "ValidatingAdmissionPolicy", "spec: {variables: [{name: a, x: old}]}", "spec.variables[a].x"),
        (
            "apiextensions.k8s.io/v1",
            "CustomResourceDefinition",
            "spec: {versions: [{name: v1, schema: {x-kubernetes-validations: [{rule: r, x: old}]}}]}",
            "spec.versions[v1].schema.x-kubernetes-validations[r].x",
        ),
    ] {
        let object = format!("{{apiVersion: {api_version}, kind: {kind}, {body}}}");
        assert_eq!(changed_places(&object, ("old", "new"), &Schemas::default()), [place]);
    }
}
