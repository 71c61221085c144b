//! A Manifest of the type `kustomize`.

use forelook_kustomize::Options;
use forelook_object::{Failure, Object, Origin};
use forelook_render::parts::{RemoteResources, kustomize_failure};
use forelook_source::Request;
use forelook_yaml::Str;

use crate::context::Context;
use crate::document::{Field, Folder};
use crate::download::Download;
use crate::objects;

pub(crate) struct Kustomization {
    folder: Folder,
    namespace: Str,
}

impl Kustomization {
    pub fn new(options: &Field, folder: &Folder, context: &Context) -> Result<Self, Failure> {
        context.expect_keys(options, "defaultNamespace")?;
        Ok(Self { folder: folder.clone(), namespace: options.get("defaultNamespace").text()? })
    }

    pub fn build(&self, context: &Context) -> Result<Vec<Object>, Failure> {
        let Folder { files, path } = &self.folder;
        let origin = |file: &str, line| Origin { file: files.origin(file).into(), line: Some(line) };
        let host = RemoteResources::new(|target| Download::from(Request::new(target)).wait(context));
        let built = forelook_kustomize::build(files, path, &Options { root_only: true, ..Options::default() }, &host)
            .map_err(|error| host.explain(kustomize_failure(&error, files, origin)))?;
        let mut found = Vec::new();
        for built in built {
            objects::collect(built.value, Some(origin(&built.file, built.line)), &self.namespace, &mut found)?;
        }
        Ok(found)
    }
}
