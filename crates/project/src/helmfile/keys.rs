//! Which keys of a helmfile are read, and which cannot change what is rendered. Any other is refused.

use forelook_object::Failure;
use forelook_yaml::Value;

use crate::document::Field;

/// How Helm is to install, wait and delete, for one release or for all.
const INSTALLING: &str = "wait waitForJobs waitRetries timeout atomic rollbackOnFailure force recreatePods \
    cleanupOnFail historyMax createNamespace kubeContext verify keyring cascade deleteWait deleteTimeout skipDeps \
    skipRefresh disableValidation disableValidationOnInstall disableOpenAPIValidation suppressDiff diffArgs \
    suppressOutputLineRegex syncReleaseLabels hideNotes takeOwnership tillerless tillerNamespace";

pub(super) const TOP: &[&str] = &[
    "repositories releases values environments helmDefaults kubeVersion apiVersions",
    "commonLabels templates helmBinary kustomizeBinary lockFilePath",
];
pub(super) const DEFAULTS: &[&str] = &[INSTALLING];
pub(super) const ENVIRONMENT: &[&str] = &["values missingFileHandler", "kubeContext"];
pub(super) const REPOSITORY: &[&str] =
    &["name url username password oci plainHttp skipTLSVerify passCredentials", "verify keyring"];
pub(super) const RELEASE: &[&str] = &[
    "name namespace chart version values installed condition set setString missingFileHandler kubeVersion \
    apiVersions skipSchemaValidation",
    "labels needs description disableHooks noHooks",
    INSTALLING,
];
pub(super) const SET: &[&str] = &["name value values file"];

/// A key that is empty or switched off asks for nothing, whatever it is.
pub(super) fn refuse_others(field: &Field, known: &[&str]) -> Result<(), Failure> {
    let asks_for_something = |other: &&Field| match other.value {
        Value::Null | Value::Bool(false) => false,
        Value::Str(text) => !text.is_empty(),
        Value::List(items) => !items.is_empty(),
        Value::Map(map) => !map.is_empty(),
        _ => true,
    };
    match field.keys_but(known)?.iter().find(asks_for_something) {
        Some(other) => Err(other.problem("is not supported, and could change what is rendered")),
        None => Ok(()),
    }
}
