//! The fields of a kustomization, of a `configurations` file and of each built-in plugin's configuration.

use crate::fields::Shape::{Flag, Integer, List, Pairs, Record, Text, Values};
use crate::fields::{Fields, Shape};

const fn record(fields: Fields) -> Shape {
    Record(fields, &[])
}

const TEXTS: Shape = List(&Text);
const GVK: Fields = &[("group", Text), ("version", Text), ("kind", Text)];
const NAMED: Fields = &[("name", Text), ("namespace", Text)];
const METADATA: Shape = Record(&[("labels", Pairs), ("annotations", Pairs)], &[NAMED]);
const FIELD_SPECS: Shape = List(&Record(&[("path", Text), ("create", Flag)], &[GVK]));
const SELECTOR: Shape = Record(&[("annotationSelector", Text), ("labelSelector", Text)], &[GVK, NAMED]);
const IMAGE: Shape =
    record(&[("name", Text), ("newName", Text), ("tagSuffix", Text), ("newTag", Text), ("digest", Text)]);
const REPLICA: Shape = record(&[("name", Text), ("count", Integer)]);
const PATCH: Shape = record(&[
    ("path", Text),
    ("patch", Text),
    ("target", SELECTOR),
    ("options", record(&[("allowNameChange", Flag), ("allowKindChange", Flag)])),
]);

const FIELD_OPTIONS: Shape = record(&[("delimiter", Text), ("index", Integer), ("encoding", Text), ("create", Flag)]);
const REPLACEMENT_FIELDS: Fields = &[
    ("source", Record(&[("fieldPath", Text), ("options", FIELD_OPTIONS)], &[GVK, NAMED])),
    ("sourceValue", Text),
    (
        "targets",
        List(&record(&[
            ("select", SELECTOR),
            ("reject", List(&SELECTOR)),
            ("fieldPaths", TEXTS),
            ("options", FIELD_OPTIONS),
        ])),
    ),
];
pub const REPLACEMENT: Shape = record(REPLACEMENT_FIELDS);
const REPLACEMENTS: Shape = List(&Record(&[("path", Text)], &[REPLACEMENT_FIELDS]));

const GENERATOR_OPTIONS: Shape =
    record(&[("labels", Pairs), ("annotations", Pairs), ("disableNameSuffixHash", Flag), ("immutable", Flag)]);
const GENERATOR: Fields = &[
    ("name", Text),
    ("namespace", Text),
    ("behavior", Text),
    ("literals", TEXTS),
    ("files", TEXTS),
    ("envs", TEXTS),
    ("env", Text),
    ("options", GENERATOR_OPTIONS),
];

const HELM_GLOBALS: Fields = &[("chartHome", Text), ("configHome", Text)];
const HELM_CHART: Fields = &[
    ("name", Text),
    ("version", Text),
    ("repo", Text),
    ("releaseName", Text),
    ("namespace", Text),
    ("additionalValuesFiles", TEXTS),
    ("valuesFile", Text),
    ("valuesInline", Values),
    ("valuesMerge", Text),
    ("includeCRDs", Flag),
    ("skipHooks", Flag),
    ("apiVersions", TEXTS),
    ("kubeVersion", Text),
    ("nameTemplate", Text),
    ("skipTests", Flag),
    ("debug", Flag),
    ("devel", Flag),
];
const OLD_HELM_CHART: Shape = record(&[
    ("chartName", Text),
    ("chartVersion", Text),
    ("chartRepoUrl", Text),
    ("chartHome", Text),
    ("chartRepoName", Text),
    ("helmBin", Text),
    ("helmHome", Text),
    ("values", Text),
    ("valuesLocal", Values),
    ("valuesMerge", Text),
    ("releaseName", Text),
    ("releaseNamespace", Text),
    ("extraArgs", TEXTS),
]);

const LABELS: Shape =
    record(&[("pairs", Pairs), ("includeSelectors", Flag), ("includeTemplates", Flag), ("fields", FIELD_SPECS)]);
const VAR: Shape = record(&[
    ("name", Text),
    ("objref", Record(&[("apiVersion", Text)], &[GVK, NAMED])),
    ("fieldref", record(&[("fieldPath", Text)])),
]);
const SORT_OPTIONS: Shape =
    record(&[("order", Text), ("legacySortOptions", record(&[("orderFirst", TEXTS), ("orderLast", TEXTS)]))]);

pub const KUSTOMIZATION: Shape = record(&[
    ("apiVersion", Text),
    ("kind", Text),
    ("metadata", METADATA),
    ("resources", TEXTS),
    ("components", TEXTS),
    ("bases", TEXTS),
    ("namespace", Text),
    ("namePrefix", Text),
    ("nameSuffix", Text),
    ("commonLabels", Pairs),
    ("labels", List(&LABELS)),
    ("commonAnnotations", Pairs),
    ("patches", List(&PATCH)),
    ("patchesStrategicMerge", TEXTS),
    ("patchesJson6902", List(&PATCH)),
    ("images", List(&IMAGE)),
    ("imageTags", List(&IMAGE)),
    ("replacements", REPLACEMENTS),
    ("replicas", List(&REPLICA)),
    ("vars", List(&VAR)),
    ("configMapGenerator", List(&record(GENERATOR))),
    ("secretGenerator", List(&Record(&[("type", Text)], &[GENERATOR]))),
    ("generatorOptions", GENERATOR_OPTIONS),
    ("helmGlobals", record(HELM_GLOBALS)),
    ("helmCharts", List(&record(HELM_CHART))),
    ("helmChartInflationGenerator", List(&OLD_HELM_CHART)),
    ("configurations", TEXTS),
    ("crds", TEXTS),
    ("openapi", Pairs),
    ("generators", TEXTS),
    ("transformers", TEXTS),
    ("validators", TEXTS),
    ("sortOptions", SORT_OPTIONS),
    ("buildMetadata", TEXTS),
]);

pub const CONFIGURATIONS: Shape = record(&[
    ("namePrefix", FIELD_SPECS),
    ("nameSuffix", FIELD_SPECS),
    ("namespace", FIELD_SPECS),
    ("commonLabels", FIELD_SPECS),
    ("labels", FIELD_SPECS),
    ("templateLabels", FIELD_SPECS),
    ("commonAnnotations", FIELD_SPECS),
    ("nameReference", List(&Record(&[("fieldSpecs", FIELD_SPECS)], &[GVK]))),
    ("varReference", FIELD_SPECS),
    ("images", FIELD_SPECS),
    ("replicas", FIELD_SPECS),
]);

const VALUE_TARGETS: Shape =
    List(&record(&[("selector", SELECTOR), ("fieldPath", Text), ("filePathPosition", Integer)]));
pub const VALUE_TARGETS_FILE: Shape = record(&[("targets", VALUE_TARGETS)]);

const SPECS: (&str, Shape) = ("fieldSpecs", FIELD_SPECS);

pub const GENERATORS: Fields = &[
    ("ConfigMapGenerator", Record(&[("metadata", METADATA)], &[GENERATOR])),
    ("SecretGenerator", Record(&[("metadata", METADATA)], &[GENERATOR, &[("type", Text)]])),
    ("HelmChartInflationGenerator", Record(&[], &[HELM_GLOBALS, HELM_CHART])),
    (
        "IAMPolicyGenerator",
        Record(
            &[],
            &[&[
                ("cloud", Text),
                ("kubernetesService", record(NAMED)),
                ("serviceAccount", record(&[("name", Text), ("projectId", Text)])),
            ]],
        ),
    ),
];

pub const TRANSFORMERS: Fields = &[
    ("AnnotationsTransformer", record(&[("annotations", Pairs), SPECS])),
    ("HashTransformer", record(&[])),
    ("ImageTagTransformer", record(&[("imageTag", IMAGE), SPECS])),
    ("LabelTransformer", record(&[("labels", Pairs), SPECS])),
    (
        "NamespaceTransformer",
        record(&[("metadata", METADATA), ("unsetOnly", Flag), ("setRoleBindingSubjects", Text), SPECS]),
    ),
    ("PatchJson6902Transformer", record(&[("target", SELECTOR), ("path", Text), ("jsonOp", Text)])),
    ("PatchStrategicMergeTransformer", record(&[("paths", TEXTS), ("patches", Text)])),
    ("PatchTransformer", PATCH),
    ("PrefixSuffixTransformer", record(&[("prefix", Text), ("suffix", Text), SPECS])),
    ("PrefixTransformer", record(&[("prefix", Text), SPECS])),
    ("SuffixTransformer", record(&[("suffix", Text), SPECS])),
    ("ReplacementTransformer", record(&[("replacements", REPLACEMENTS)])),
    ("ReplicaCountTransformer", record(&[("replica", REPLICA), SPECS])),
    ("ValueAddTransformer", record(&[("value", Text), ("targets", VALUE_TARGETS), ("targetFilePath", Text)])),
];
