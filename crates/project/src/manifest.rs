//! One Manifest, from its declaration to a producer. It is started, which sets its downloads off, and then finished.

use std::sync::Arc;

use forelook_object::{Failure, Object, ObjectId, Producer, State};
use forelook_yaml::Map;
use tracing::{Span, field::Empty, info_span};

use crate::context::Context;
use crate::document::{Field, Folder};
use crate::file::Manifest;
use crate::helmfile::Helmfile;
use crate::kustomization::Kustomization;
use crate::oras::Artifact;
use crate::{GROUP, objects};

pub(crate) enum Job<'p> {
    Kustomize(Kustomization),
    Helmfile(Box<Helmfile>),
    Oras(Box<Artifact<'p>>),
}

impl<'p> Job<'p> {
    fn start(manifest: &Manifest<'p>, folder: &Folder, context: &Context) -> Result<Self, Failure> {
        let Manifest { name, field } = manifest;
        if field.get("type").value.text() == "parallel" {
            return Err(field.get("type").problem("is `parallel`, which tazuna has replaced with `dependsOn`"));
        }
        match field.get("type").required_choice(&["kustomize", "helmfile", "oras", "genesissecret"])?.as_str() {
            "oras" => Ok(Self::Oras(Box::new(Artifact::start(name, field.get("oras"), context)?))),
            _ => Self::of_files(name, field, &folder.at(&folder.find(&field.get("path"))?.0), context),
        }
    }

    /// For a Manifest, or an artifact's delegate, whose files are at `target`.
    pub fn of_files(name: &str, field: &Field, target: &Folder, context: &Context) -> Result<Self, Failure> {
        Ok(match field.get("type").value.text() {
            "kustomize" => Self::Kustomize(Kustomization::new(&field.get("kustomize"), target, context)?),
            _ => Self::Helmfile(Box::new(Helmfile::start(name, &field.get("helmfile"), target, context)?)),
        })
    }

    pub fn finish(self, context: &Context) -> Result<Vec<Object>, Failure> {
        match self {
            Self::Kustomize(kustomization) => kustomization.build(context),
            Self::Helmfile(helmfile) => helmfile.render(context),
            Self::Oras(artifact) => artifact.delegate(context)?.finish(context),
        }
    }
}

pub(crate) struct Started<'p> {
    manifest: &'p Manifest<'p>,
    job: Result<Job<'p>, Failure>,
    span: Span,
}

impl<'p> Started<'p> {
    pub fn new(manifest: &'p Manifest<'p>, folder: &Folder, context: &Context, parent: &Span) -> Self {
        let span = span(manifest, parent);
        Self { manifest, job: span.in_scope(|| Job::start(manifest, folder, context)), span }
    }

    pub fn finish(self, context: &Context) -> Producer {
        let Manifest { name, field } = self.manifest;
        let (state, objects) = match self.span.in_scope(|| self.job?.finish(context)) {
            Ok(objects) => (State::Rendered, objects::definitions_first(objects)),
            Err(failure) => {
                self.span.record("otel.status_code", "ERROR");
                let origin = failure.origin.clone().or_else(|| field.origin());
                (State::Failed(Arc::new(Failure { origin, ..failure })), Vec::new())
            }
        };
        // Its options are left out, since they may hold a password.
        let declaration = Map::from([
            ("apiVersion", format!("{GROUP}/v1").into()),
            ("kind", "Manifest".into()),
            ("metadata", Map::from([("name", name.clone().into())]).into()),
            ("spec", Map::from(["path", "type"].map(|key| (key, field.get(key).value.clone()))).into()),
        ]);
        Producer {
            id: ObjectId::new(GROUP, "Manifest", "", name),
            declaration: Object { value: declaration.into(), origin: field.origin(), ..Object::default() },
            state,
            children: Vec::new(),
            objects: objects.into(),
            release: None,
            changed_files: Vec::new(),
        }
    }
}

fn span(Manifest { name, field }: &Manifest, parent: &Span) -> Span {
    let (kind, path) = (field.get("type").value.text(), field.get("path").value.text());
    // A span's name has to be a literal.
    macro_rules! named {
        ($title:literal) => {
            info_span!(
                parent: parent, $title,
                manifest.name = name.as_str(), "manifest.type" = kind, manifest.path = path, otel.status_code = Empty,
            )
        };
    }
    match kind {
        "kustomize" => named!("Kustomize.Build"),
        "helmfile" => named!("Helmfile.Build"),
        "oras" => named!("ORAS.Build"),
        _ => Span::none(),
    }
}
