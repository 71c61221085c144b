//! The functions that edit containers, which are picked by name or all by `*`.

use std::cmp::Ordering;

use forelook_object::{FieldPath, Image, Quantity, Step, canonical_quantity, pod_of, pod_template_path};
use forelook_yaml::{Map, Value};

use super::{Setter, parsed, require};
use crate::fields::{Edit, below};

/// `edit` is given each container that has the name, and its path.
fn each<'a>(name: &'a str, edit: impl Fn(&Value, &FieldPath) -> Vec<Edit> + 'a) -> Result<Setter<'a>, String> {
    require(!name.is_empty(), name, "a container's name, or *")?;
    Ok(Box::new(move |object| {
        let Some(pod) = pod_of(object) else { return Vec::new() };
        let template = pod_template_path(object["kind"].text()).into_iter().flat_map(|dotted| dotted.split('.'));
        let mut edits = Vec::new();
        for list in ["initContainers", "containers", "ephemeralContainers"] {
            for (index, container) in pod["spec"][list].items().iter().enumerate() {
                if name == "*" || container["name"].text() == name {
                    let path = FieldPath::of_fields(template.clone().chain(["spec", list]));
                    edits.extend(edit(container, &item(path, Step::Index(index))));
                }
            }
        }
        edits
    }))
}

fn item(mut list: FieldPath, step: Step) -> FieldPath {
    list.0.push(step);
    list
}

pub(super) fn image<'a>(container: &'a str, image: &'a str) -> Result<Setter<'a>, String> {
    require(Image::parse(image).is_some(), image, "an image such as registry.example/shop/cart:1.2")?;
    each(container, move |_, path| vec![(below(path, "image"), Some(image.into()))])
}

/// Replaces both the tag and the digest, since an old digest would override a new tag.
pub(super) fn reference<'a>(container: &'a str, reference: &'a str) -> Result<Setter<'a>, String> {
    let is_valid = Image::parse(&format!("image{reference}")).is_some_and(|image| image.repository == "image");
    require(is_valid && !reference.is_empty(), reference, "a tag such as :1.2, or a digest such as @sha256:…")?;
    each(container, move |container, path| {
        let image = Image::parse(container["image"].text()).map(|image| format!("{}{reference}", image.repository));
        image.map(|image| (below(path, "image"), Some(image.into()))).into_iter().collect()
    })
}

pub(super) fn variable<'a>(container: &'a str, name: &'a str, value: &'a str) -> Result<Setter<'a>, String> {
    require(!name.is_empty() && !name.contains('='), name, "a variable's name")?;
    each(container, move |container, path| {
        let (variables, list) = (container["env"].items(), below(path, "env"));
        let new = Value::from(Map::from([("name", name.into()), ("value", value.into())]));
        // Of two variables with one name, the last counts.
        match variables.iter().rposition(|variable| variable["name"].text() == name) {
            Some(index) => {
                let variable = item(list, Step::Index(index));
                vec![(below(&variable, "value"), Some(value.into())), (below(&variable, "valueFrom"), None)]
            }
            None if variables.is_empty() => vec![(list, Some(vec![new].into()))],
            None => vec![(item(list, Step::Item(vec![("name".into(), name.into())])), Some(new))],
        }
    })
}

/// Requests become the amounts and limits `factor` times as much, or none for 0: always (`all`), or only where they
/// are absent or higher (`cap`) or lower (`floor`). An empty amount leaves that resource alone.
pub(super) fn resources<'a>(
    container: &'a str,
    operation: &str,
    [cpu, memory]: [&str; 2],
    factor: &str,
) -> Result<Setter<'a>, String> {
    require(["all", "cap", "floor"].contains(&operation), operation, "all, cap or floor")?;
    let replaced = (operation != "all").then_some(if operation == "cap" { Ordering::Greater } else { Ordering::Less });
    let factor: u16 = parsed(factor, "a whole factor for the limits, or 0 for none")?;
    let mut amounts = Vec::new();
    for (resource, amount) in [("cpu", cpu), ("memory", memory)].into_iter().filter(|it| !it.1.is_empty()) {
        let limit = multiplied(amount, factor);
        require(limit.is_some(), amount, "an amount such as 250m or 1Gi")?;
        amounts.push((resource, Value::from(amount), limit.filter(|_| factor > 0).map(Value::from)));
    }
    each(container, move |container, path| {
        let mut edits = Vec::new();
        for (resource, request, limit) in &amounts {
            let old = |list: &str| Quantity::of(&container["resources"][list][resource]);
            let mut set = |list, value| edits.push((below(path, &format!("resources.{list}.{resource}")), value));
            let is_kept = |list, new: &Value| {
                let order = old(list).zip(Quantity::of(new)).map(|(old, new)| old.cmp(&new));
                order.is_some_and(|order| order.is_eq() || replaced.is_some_and(|replaced| order != replaced))
            };
            let is_kept_request = is_kept("requests", request);
            if !is_kept_request {
                set("requests", Some(request.clone()));
            }
            // A limit below the request is invalid.
            let requested = if is_kept_request { old("requests") } else { Quantity::of(request) };
            match limit {
                Some(limit) if is_kept("limits", limit) && old("limits") >= requested => {}
                Some(limit) if Quantity::of(limit) >= requested => set("limits", Some(limit.clone())),
                Some(_) => set("limits", container["resources"]["requests"].get(resource).cloned()),
                None if replaced.is_none() || old("limits") < requested => set("limits", None),
                None => {}
            }
        }
        edits
    })
}

fn multiplied(amount: &str, factor: u16) -> Option<String> {
    Quantity::parse(amount)?;
    let (number, unit) =
        amount.split_at(amount.find(|c: char| !c.is_ascii_digit() && c != '.').unwrap_or(amount.len()));
    let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
    let digits = format!("{whole}{fraction}").parse::<u64>().ok()?.checked_mul(factor.into())?;
    let digits = "0".repeat(fraction.len()) + &digits.to_string();
    let (whole, fraction) = digits.split_at(digits.len() - fraction.len());
    canonical_quantity(&format!("{whole}.{fraction}0{unit}").into())
}
