//! A Manifest of the type `oras`: an OCI artifact whose files another type renders.

use forelook_object::Failure;
use forelook_source::{Oci, OciRef, Request, Target};
use forelook_tree::{archive, path};
use forelook_yaml::Str;

use crate::context::Context;
use crate::document::{Field, Folder};
use crate::download::{Download, Login};
use crate::manifest::Job;
use crate::vars::Var;

const MAX_ENTRIES: usize = 10_000;

pub(crate) struct Artifact<'p> {
    manifest: Str,
    options: Field<'p>,
    /// Within the artifact.
    target: String,
    download: Download,
}

impl<'p> Artifact<'p> {
    pub fn start(manifest: &str, options: Field<'p>, context: &Context) -> Result<Self, Failure> {
        context.expect_keys(&options, "reference target plainHTTP insecureSkipVerify auth delegate")?;
        let (artifact, auth, target) =
            (parse_reference(&options.get("reference"))?, options.get("auth"), options.get("target"));
        context.expect_keys(&auth, "username password usernameFrom passwordFrom")?;
        context.expect_keys(&options.get("delegate"), "type helmfile kustomize")?;
        options.get("delegate").get("type").required_choice(&["helmfile", "kustomize"])?;
        let inside = path::join("", &target.text()?).filter(|_| !target.value.text().starts_with('/'));
        let target = inside.ok_or_else(|| target.problem("leads outside the artifact"))?;

        let (url, mut request) = (artifact.url.clone(), Request::new(Target::Oci(artifact)));
        request.access.insecure = options.get("plainHTTP").is_true()?;
        request.access.tls.skip_verification = options.get("insecureSkipVerify").is_true()?;
        let mut is_secret = false;
        let mut part = |key: &str| match auth.get(&format!("{key}From")) {
            source if source.value.is_null() => auth.get(key).text(),
            source => {
                is_secret = true;
                Ok(Var::resolve(manifest, key, &source, context)?.value.text().into())
            }
        };
        let login = Login { username: part("username")?, password: part("password")? };
        let download = match is_secret {
            true => Download::with_secret_login(request, &url, &login, context),
            false => Download::with_login(request, &login),
        };
        Ok(Self { manifest: manifest.into(), options, target, download: download.start(context) })
    }

    /// Waits for the artifact, and starts the type that renders it.
    pub fn delegate(&self, context: &Context) -> Result<Job<'p>, Failure> {
        let (fetched, reference) = (self.download.wait(context)?, self.options.get("reference"));
        let files = archive::unpack_tree(fetched.bytes(), &format!("{}//", reference.value.text()), MAX_ENTRIES);
        let target = Folder { files: files.map_err(|error| reference.failure(error))?, path: self.target.clone() };
        if !target.holds(&target.path) {
            return Err(self.options.get("target").failure(target.files.not_found(&target.path)));
        }
        Job::of_files(&self.manifest, &self.options.get("delegate"), &target, context)
    }
}

fn parse_reference(field: &Field) -> Result<Oci, Failure> {
    let text = field.required_text()?;
    let invalid = || field.problem("must be HOST/REPOSITORY:TAG or HOST/REPOSITORY@DIGEST");
    let (host, rest) = text.trim_start_matches("oci://").split_once('/').ok_or_else(invalid)?;
    let (rest, digest) = rest.split_once('@').map_or((rest, None), |(rest, digest)| (rest, Some(digest)));
    let (repository, tag) = rest.split_once(':').map_or((rest, None), |(name, tag)| (name, Some(tag)));
    let reference = digest.map(|digest| OciRef::Digest(digest.into())).or(tag.map(|tag| OciRef::Tag(tag.into())));
    let reference = reference.filter(|_| !host.contains('@') && !repository.starts_with('/')).ok_or_else(invalid)?;
    Ok(Oci { url: format!("oci://{host}/{repository}"), reference, media_type: None, has_one_layer: true })
}
