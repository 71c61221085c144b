//! From a chart's output to objects, the way it goes through helm-controller's post-renderers.

use forelook_helm::{Manifest, Rendered};
use forelook_object::{Failure, Object, Role, flatten_lists};
use forelook_yaml::{BAD_KEY, Dialect, Map, Value};

use super::profile::ReleaseProfile;
use super::{kinds, kustomization_file};
use crate::{Purpose, Renderer, failure};

type Parse<'r> = fn(&PostRenderer<'r>, &Manifest) -> Result<Value, String>;

pub(super) struct PostRenderer<'r> {
    spec: &'r Value,
    strategy: &'r str,
    has_helm_4: bool,
    /// A plan follows what the way through kustomize does to line breaks. Elsewhere they are as in `helm template`.
    is_plan: bool,
    /// Where objects are stored, tests are counted among what is left out.
    keeps_tests: bool,
}

impl<'r> PostRenderer<'r> {
    pub fn new(spec: &'r Value, profile: &ReleaseProfile, renderer: &Renderer) -> Self {
        let is_plan = renderer.purpose == Purpose::Plan;
        let default_strategy = if profile.post_renders_hooks { "combined" } else { "nohooks" };
        Self {
            spec,
            strategy: kinds::text_or(&spec["postRenderStrategy"], default_strategy),
            has_helm_4: profile.has_helm_4,
            is_plan,
            keeps_tests: is_plan && renderer.live.is_none(),
        }
    }

    pub fn objects(&self, Rendered { mut manifests, hooks, .. }: Rendered) -> Result<Vec<Object>, Failure> {
        let (mut tests, mut hooks): (Vec<_>, Vec<_>) = hooks.into_iter().partition(Manifest::is_test);
        hooks.retain(|_| !self.spec["install"]["disableHooks"].is_true());
        tests.retain(|_| self.keeps_tests);
        if self.strategy == "combined" {
            manifests.append(&mut hooks);
        }
        let mut values = self.transform(&manifests)?;
        values.extend(match self.strategy {
            "separate" => self.transform(&hooks)?,
            _ => self.read(&hooks, Self::as_helm_reads)?,
        });
        let tests = tests.iter().filter_map(|test| self.as_helm_reads(test).ok());
        values.extend(tests.filter(|test| test.as_map().is_some()));
        let with_role = |value: Value| {
            let is_hook = !value["metadata"]["annotations"]["helm.sh/hook"].is_null();
            Object { role: if is_hook { Role::Hook } else { Role::Applied }, ..value.into() }
        };
        Ok(values.into_iter().map(with_role).collect())
    }

    fn transform(&self, manifests: &[Manifest]) -> Result<Vec<Value>, Failure> {
        let renderers = if manifests.is_empty() { &[] } else { self.spec["postRenderers"].items() };
        // What kustomize refuses may be in a part that a renderer deletes.
        let mut values =
            self.read(manifests, if renderers.is_empty() { Self::as_flux_labels } else { Self::as_helm_reads })?;
        for (place, renderer) in renderers.iter().enumerate() {
            let mut fields = Map::new();
            kustomization_file::merge_patches_and_images(&mut fields, &renderer["kustomize"]);
            // A patch keeps the quotes of what it replaces, and only the first sees those of the chart.
            let patched = match place {
                0 => {
                    let texts = Vec::from_iter(manifests.iter().map(|manifest| self.text(manifest)));
                    forelook_kustomize::transform_text(&texts, &fields.into())
                }
                _ => forelook_kustomize::transform(values, &fields.into()),
            };
            values = patched.map_err(|error| failure(format!("a post-renderer fails: {}", error.message())))?;
        }
        values.iter_mut().for_each(|value| kinds::set_common_metadata(value, self.spec));
        Ok(values)
    }

    fn read(&self, manifests: &[Manifest], parse: Parse<'r>) -> Result<Vec<Value>, Failure> {
        let mut values = Vec::new();
        for manifest in manifests {
            let in_template = |problem| failure(format!("{}: {problem}", manifest.template));
            let first = values.len();
            flatten_lists(parse(self, manifest).map_err(in_template)?, &mut |value| {
                values.extend((!value.is_null()).then_some(value))
            });
            // A hook may leave its name to the API server.
            let mut named = values[first..].iter().filter(|value| value["metadata"]["generateName"].is_null());
            named.try_for_each(super::check_identity).map_err(|problem| in_template(problem.to_string()))?;
        }
        Ok(values)
    }

    fn as_helm_reads(&self, manifest: &Manifest) -> Result<Value, String> {
        forelook_yaml::parse(&self.text(manifest), Dialect::Kubernetes).map_err(|error| error.message().to_string())
    }

    /// Flux adds its labels with kustomize, so even a release with no post-renderer of its own is read by that.
    fn as_flux_labels(&self, manifest: &Manifest) -> Result<Value, String> {
        let refused =
            |cause: &str| format!("{cause} (Helm accepts that, but Flux passes every chart through kustomize)");
        let mut document =
            forelook_yaml::parse(&self.text(manifest), Dialect::Kustomize).map_err(|error| refused(error.message()))?;
        // Helm 4 uses kustomize's library too, to note each manifest's file in an annotation.
        if self.has_helm_4 {
            drop_empty_second_annotations(&mut document);
        }
        let refoldings = if self.is_plan { 1 + usize::from(self.has_helm_4) } else { 0 };
        forelook_kustomize::written_out(document, refoldings).map_err(|error| refused(error.message()))
    }

    /// Helm ends each manifest with a line break, which a final block scalar keeps. On the way to a post-renderer,
    /// Helm 4 does not.
    fn text(&self, manifest: &Manifest) -> String {
        let text = forelook_yaml::decode(&manifest.text).expect("Helm has read it");
        let adds_break = !(text.ends_with('\n') || self.is_plan && self.has_helm_4);
        [&*text, if adds_break { "\n" } else { "" }].concat()
    }
}

/// Leaves one of two `annotations`, if the other is empty.
fn drop_empty_second_annotations(document: &mut Value) {
    let metadata = &document["metadata"];
    let [(repeated, last)] = metadata[BAD_KEY].entries() else { return };
    let kept = match [&metadata["annotations"], last] {
        _ if repeated != "annotations" => return,
        [kept, other] | [other, kept] if other.entries().is_empty() => kept.clone(),
        _ => return,
    };
    let metadata = document.make_map().entry("metadata").make_map();
    metadata.remove(BAD_KEY);
    metadata.insert("annotations", kept);
}
