//! Which objects hold data, and whether it outlives them.

use forelook_object::{Object, ObjectId, value_at};
use forelook_yaml::Value;

use super::Examiner;
use crate::compare::crd;
use crate::compare::roster::Roster;
use crate::format::words::short_id;
use crate::mask::mask;

/// Databases, queues, buckets and volumes of common operators, by group.
const DATA_KINDS: &[(&str, &[&str])] = &[
    ("acid.zalan.do", &["postgresql"]),
    ("cdi.kubevirt.io", &["DataVolume"]),
    ("ceph.rook.io", &["CephBlockPool", "CephCluster", "CephFilesystem", "CephObjectStore"]),
    ("clickhouse.altinity.com", &["ClickHouseInstallation"]),
    ("elasticsearch.k8s.elastic.co", &["Elasticsearch"]),
    ("k8s.mariadb.com", &["Database", "MariaDB"]),
    ("kafka.strimzi.io", &["Kafka", "KafkaNodePool", "KafkaTopic"]),
    ("longhorn.io", &["Volume"]),
    ("minio.min.io", &["Tenant"]),
    ("mongodbcommunity.mongodb.com", &["MongoDBCommunity"]),
    ("mysql.oracle.com", &["InnoDBCluster"]),
    ("objectbucket.io", &["ObjectBucketClaim"]),
    ("opensearch.opster.io", &["OpenSearchCluster"]),
    ("pgv2.percona.com", &["PerconaPGCluster"]),
    ("postgres-operator.crunchydata.com", &["PostgresCluster"]),
    ("postgresql.cnpg.io", &["Cluster"]),
    ("psmdb.percona.com", &["PerconaServerMongoDB"]),
    ("pxc.percona.com", &["PerconaXtraDBCluster"]),
    ("rabbitmq.com", &["RabbitmqCluster"]),
    ("snapshot.storage.k8s.io", &["VolumeSnapshot"]),
];

/// The ends of the groups of operators for cloud resources, and the kinds in them that hold data.
const CLOUD_GROUPS: &[&str] = &[".cnrm.cloud.google.com", ".crossplane.io", ".services.k8s.aws", ".upbound.io"];
const CLOUD_KINDS: &[&str] = &[
    "Bucket",
    "DBCluster",
    "DBInstance",
    "Database",
    "DatabaseInstance",
    "RDSInstance",
    "SQLDatabase",
    "SQLInstance",
    "StorageBucket",
    "Table",
];

const DEFAULT_CLASS: &str = "storageclass.kubernetes.io/is-default-class";

/// What deleting an object does to its data.
pub struct Stake {
    /// Such as `PVC notes/data (50Gi)`.
    pub label: String,
    pub is_lost: bool,
    /// What decides that, or what goes with the object.
    pub detail: Option<String>,
}

/// Whether deleting the object loses data, for all that it says itself.
pub fn holds_data(object: &Value) -> bool {
    let (nothing, options) = (crate::Cluster::default(), crate::Options::default());
    let examiner = Examiner { roster: &Roster::new(&nothing), options: &options, findings: Default::default() };
    examiner.stake(&ObjectId::of(object), &object.clone().into()).is_some_and(|stake| stake.is_lost)
}

impl Examiner<'_, '_> {
    /// `None` if the object, which is from the base, holds no data. `id` is public.
    pub(super) fn stake(&self, id: &ObjectId, object: &Object) -> Option<Stake> {
        let lost = |detail: Option<String>| Stake { label: short_id(id), is_lost: true, detail };
        let spec = &object.value["spec"];
        match (id.group.as_str(), id.kind.as_str()) {
            ("", "PersistentVolumeClaim") => {
                let claim = mask(object);
                let mut stake = self.volume_stake(id, &claim["spec"]);
                stake.label += &size(value_at(&claim, "spec.resources.requests.storage"));
                Some(stake)
            }
            ("", "PersistentVolume") => {
                let is_lost = spec["persistentVolumeReclaimPolicy"].text() == "Delete";
                is_lost.then(|| lost(Some("reclaim policy Delete".into())))
            }
            ("", "Namespace") => Some(lost(Some("everything in it goes too, whatever its annotations say".into()))),
            ("apiextensions.k8s.io", crd::KIND) => Some(lost(Some("every object of its kind goes too".into()))),
            ("apps", "StatefulSet") if deletes_claims(&object.value, "whenDeleted") => {
                let mut stake =
                    self.volume_stake(id, &mask(object)["spec"]["volumeClaimTemplates"].items().first()?["spec"]);
                stake.detail = stake.detail.map(|policy| format!("its PVCs go too (whenDeleted: Delete); {policy}"));
                Some(stake)
            }
            (group, kind) => {
                let is_named = |name: &String| name == kind || name.split_once('.') == Some((kind, group));
                let is_known = DATA_KINDS.iter().any(|row| row.0 == group && row.1.contains(&kind));
                (is_known || is_cloud_data(id, &object.value) || self.options.data_kinds.iter().any(is_named))
                    .then(|| lost(None))
            }
        }
    }

    /// `claim` is the masked spec of a PersistentVolumeClaim.
    fn volume_stake(&self, id: &ObjectId, claim: &Value) -> Stake {
        let is_default = |class: &&Object| class.value["metadata"]["annotations"][DEFAULT_CLASS].text() == "true";
        let named = |group, kind, name: &str| match name {
            "" => self.roster.base.all(group, kind).find(is_default),
            name => self.roster.base.find(&ObjectId::new(group, kind, "", name)),
        };
        let (group, kind, name, field, default) = match (claim["volumeName"].text(), claim["storageClassName"].text()) {
            ("", class) => ("storage.k8s.io", "StorageClass", class, "reclaimPolicy", "Delete"),
            (volume, _) => ("", "PersistentVolume", volume, "spec.persistentVolumeReclaimPolicy", "Retain"),
        };
        // An empty class, unlike an absent one, does not stand for the default.
        let is_classless = name.is_empty() && claim["storageClassName"].as_str().is_some();
        let source = named(group, kind, name).filter(|_| !is_classless).map(mask);
        let policy = source.as_ref().map(|source| value_at(source, field).as_str().unwrap_or(default));
        let detail = match (&source, policy) {
            (Some(source), Some(policy)) => {
                format!("reclaim policy {policy} ({kind} {})", source["metadata"]["name"].text())
            }
            _ if name.is_empty() => "reclaim policy unknown".into(),
            _ => format!("reclaim policy unknown ({kind} {name})"),
        };
        Stake { label: short_id(id), is_lost: policy != Some("Retain"), detail: Some(detail) }
    }
}

/// Whether a StatefulSet deletes its claims `whenDeleted` or `whenScaled`.
pub fn deletes_claims(stateful_set: &Value, when: &str) -> bool {
    let spec = &stateful_set["spec"];
    spec["persistentVolumeClaimRetentionPolicy"][when].text() == "Delete"
        && !spec["volumeClaimTemplates"].items().is_empty()
}

fn is_cloud_data(id: &ObjectId, object: &Value) -> bool {
    let annotations = &object["metadata"]["annotations"];
    let is_retained = object["spec"]["deletionPolicy"].text() == "Orphan"
        || annotations["services.k8s.aws/deletion-policy"].text() == "retain"
        || annotations["cnrm.cloud.google.com/deletion-policy"].text() == "abandon";
    let is_database = id.group.starts_with("rds.") && matches!(id.kind.as_str(), "Cluster" | "Instance");
    CLOUD_GROUPS.iter().any(|end| id.group.ends_with(end))
        && (is_database || CLOUD_KINDS.contains(&id.kind.as_str()))
        && !is_retained
}

fn size(amount: &Value) -> String {
    amount.as_str().map(|amount| format!(" ({amount})")).unwrap_or_default()
}
