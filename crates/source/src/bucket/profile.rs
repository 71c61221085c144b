//! The chosen profile in the user's AWS files.

use std::collections::BTreeMap;

use crate::Environment;

/// Values by section and key. One that is indented under the key `s3` is called `s3.KEY`.
type Sections = BTreeMap<String, BTreeMap<String, String>>;

pub struct Profile<'e> {
    environment: &'e Environment,
    settings: BTreeMap<String, String>,
    /// The `services` section that it names.
    services: BTreeMap<String, String>,
}

impl<'e> Profile<'e> {
    /// The credentials file overrides the configuration file.
    pub fn of(environment: &'e Environment) -> Self {
        let read = |variable, default| {
            let file = environment.path(variable).or_else(|| environment.in_home(default));
            parse(&file.and_then(|file| std::fs::read_to_string(file).ok()).unwrap_or_default())
        };
        let name = environment.get("AWS_PROFILE").or(environment.get("AWS_DEFAULT_PROFILE")).unwrap_or("default");
        let mut config = read("AWS_CONFIG_FILE", ".aws/config");
        let sections = [
            config.remove("default").filter(|_| name == "default"),
            config.remove(&format!("profile {name}")),
            read("AWS_SHARED_CREDENTIALS_FILE", ".aws/credentials").remove(name),
        ];
        let settings: BTreeMap<_, _> = sections.into_iter().flatten().flatten().collect();
        let services = settings.get("services").and_then(|name| config.remove(&format!("services {name}")));
        Self { environment, settings, services: services.unwrap_or_default() }
    }

    pub fn get(&self, key: &str) -> Option<&str> {
        self.settings.get(key).map(String::as_str)
    }

    /// The URL that the user has set for a service such as `s3`.
    pub fn endpoint(&self, service: &str) -> Option<&str> {
        let own_variable = self.environment.get(&format!("AWS_ENDPOINT_URL_{}", service.to_uppercase()));
        let in_services = self.services.get(&format!("{service}.endpoint_url")).map(String::as_str);
        own_variable.or(self.environment.get("AWS_ENDPOINT_URL")).or(in_services).or(self.get("endpoint_url"))
    }

    pub fn region(&self) -> Option<&str> {
        self.environment.get("AWS_REGION").or(self.environment.get("AWS_DEFAULT_REGION")).or(self.get("region"))
    }
}

fn parse(text: &str) -> Sections {
    let (mut sections, mut section) = (Sections::new(), String::new());
    // The last key that had no value, with its indentation.
    let mut parent: Option<(usize, String)> = None;
    for line in text.lines() {
        let content = line.trim_start();
        let indent = line.len() - content.len();
        if let Some((header, _)) = content.strip_prefix('[').and_then(|rest| rest.split_once(']')) {
            section = header.replace('"', "").split_whitespace().collect::<Vec<_>>().join(" ");
            parent = None;
        } else if let Some((key, value)) = content.split_once('=').filter(|_| !content.starts_with(['#', ';'])) {
            parent.take_if(|(outer, _)| indent <= *outer);
            let (key, value) = (key.trim().to_lowercase(), value.trim());
            let key = match &parent {
                Some((_, parent)) => format!("{parent}.{key}"),
                None => key,
            };
            if value.is_empty() {
                parent.get_or_insert((indent, key));
            } else {
                sections.entry(section.clone()).or_default().insert(key, value.into());
            }
        }
    }
    sections
}
