//! The kinds that the cluster serves, and those that the plan's own CRDs bring.

use foldhash::HashMap;
use forelook_cluster::{Client, Error, ErrorKind, Resource, Wanted};
use forelook_object::{Object, ObjectId, Producer, Role, schema};
use forelook_yaml::{Str, Value};

use crate::apply::Type;

pub const CRD: &str = "CustomResourceDefinition";
const CRD_API: &str = "apiextensions.k8s.io/v1";

pub struct Catalogue<'p> {
    pub client: &'p Client,
    /// By group and kind.
    incoming: HashMap<(&'p str, &'p str), &'p Value>,
}

/// The served OpenAPI of each API version in use.
pub type Documents = HashMap<Str, Result<Value, Error>>;

/// An object to read: its identity, the API version to read it in if that is served, and its likely labels.
pub type Request<'r> = (&'r ObjectId, &'r str, &'r Value);

impl<'p> Catalogue<'p> {
    pub fn new(client: &'p Client, producers: &'p [Producer]) -> Self {
        let mut incoming = HashMap::default();
        for producer in producers {
            let replaces_crds = producer.declaration.value["spec"]["upgrade"]["crds"].text() == "CreateReplace";
            for Object { value, role, .. } in producer.objects.iter().filter(|it| it.value["kind"].text() == CRD) {
                let (group, kind) = (value["spec"]["group"].text(), value["spec"]["names"]["kind"].text());
                if *role != Role::ChartCrd || replaces_crds || client.preferred(group, kind).is_none() {
                    incoming.insert((group, kind), value);
                }
            }
        }
        Self { client, incoming }
    }

    /// The plan's own CRD for the kind.
    pub fn incoming(&self, id: &ObjectId) -> Option<&'p Value> {
        self.incoming.get(&(id.group.as_str(), id.kind.as_str())).copied()
    }

    fn incoming_version(&self, id: &ObjectId, api_version: &str) -> Option<&'p Value> {
        let is_wanted = |version: &&Value| {
            api_version.rsplit('/').next() == version["name"].as_str() && version["served"].as_bool() != Some(false)
        };
        self.incoming(id)?["spec"]["versions"].items().iter().find(is_wanted)
    }

    /// Whether such an object can be applied, now or once the plan's CRDs are.
    pub fn is_served(&self, id: &ObjectId, api_version: &str) -> bool {
        match self.incoming(id) {
            Some(_) => self.incoming_version(id, api_version).is_some(),
            None => self.client.resource(api_version, &id.kind).is_some(),
        }
    }

    pub fn resource(&self, id: &ObjectId, api_version: &str) -> Option<&'p Resource> {
        self.client.resource(api_version, &id.kind).or_else(|| self.client.preferred(&id.group, &id.kind))
    }

    pub fn is_namespaced(&self, id: &ObjectId) -> Option<bool> {
        let served = self.client.preferred(&id.group, &id.kind).map(|resource| resource.is_namespaced);
        let defined = || schema::defined_by(self.incoming(id)?).map(|(_, scope)| scope);
        served.or_else(|| Some(defined().or_else(|| schema::scope(&id.group, &id.kind))? == schema::Scope::Namespaced))
    }

    /// An object of a kind that is not served is absent.
    pub fn read(&self, requests: &[Request]) -> Vec<Result<Option<Value>, String>> {
        let wanted = |&(id, api_version, labels): &Request<'_>| {
            let resource = self.resource(id, api_version).filter(|it| it.is_namespaced != id.namespace.is_empty())?;
            Some((resource, id.namespace.clone(), id.name.clone(), labels.clone())).filter(|_| !id.name.is_empty())
        };
        let all: Vec<_> = requests.iter().map(wanted).collect();
        let served = all.iter().flatten().map(|(resource, namespace, name, labels)| Wanted {
            resource,
            namespace,
            name,
            labels,
        });
        let mut answers = self.client.get_all(&served.collect::<Vec<_>>()).into_iter();
        let answer = |(wanted, (id, ..)): (&Option<_>, &Request)| match wanted {
            Some(_) => answers.next().unwrap_or(Ok(None)).map_err(|error| why_unread(&error)),
            None if self.client.is_undiscovered(&id.group) => Err(unavailable(&id.group)),
            None => Ok(None),
        };
        all.iter().zip(requests).map(answer).collect()
    }

    /// Reads objects in whichever version the cluster prefers.
    pub fn read_ids(&self, ids: &[ObjectId]) -> Vec<Result<Option<Value>, String>> {
        self.read(&Vec::from_iter(ids.iter().map(|id| (id, "", &Value::Null))))
    }

    pub fn documents<'t>(&self, objects: impl Iterator<Item = (&'t ObjectId, &'t str)>) -> Documents {
        let document = |(id, api_version)| match self.incoming(id) {
            Some(_) => Some(CRD_API),
            None => self.client.resource(api_version, &id.kind).map(|_| api_version),
        };
        let names = Vec::from_iter(objects.filter_map(document).collect::<std::collections::BTreeSet<_>>());
        names.iter().map(|name| Str::from(*name)).zip(self.client.openapi(&names)).collect()
    }

    /// The schema by which an object will be applied. It allows anything if the kind is not served.
    pub fn type_of<'t>(
        &'t self,
        id: &ObjectId,
        api_version: &str,
        documents: &'t Documents,
    ) -> Result<Type<'t>, String> {
        let incoming = self.incoming_version(id, api_version);
        let unknown = |why: &str| format!("the schema of {api_version} cannot be read: {why}");
        match (documents.get(if incoming.is_some() { CRD_API } else { api_version }), incoming) {
            (Some(Err(error)), _) => Err(unknown(&error.message)),
            (Some(Ok(definitions)), Some(version)) => {
                Ok(Type::custom(definitions, &version["schema"]["openAPIV3Schema"]))
            }
            (Some(Ok(definitions)), None) if self.is_served(id, api_version) => {
                Type::served(definitions, api_version, &id.kind).ok_or_else(|| unknown("the kind is not in it yet"))
            }
            _ => Ok(Type::any()),
        }
    }
}

/// The server's own words name the object, whose name may be secret, and differ for each.
pub fn why_unread(error: &Error) -> String {
    match error.kind {
        ErrorKind::Forbidden => "reading it is forbidden".into(),
        _ => error.message.clone(),
    }
}

/// Why nothing is known of a group that the cluster has and could not list.
pub fn unavailable(group: &str) -> String {
    format!("the API {group} is not available")
}
