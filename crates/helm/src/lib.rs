//! A chart and values to manifests, as Helm 4.2 renders them.
//!
//! ```
//! use forelook_helm::{Chart, File, NoHost, Options, render, values};
//!
//! let chart = Chart::from_files(vec![
//!     File::new("Chart.yaml", "{apiVersion: v2, name: demo, version: 1.0.0}"),
//!     File::new("templates/a.yaml", "replicas: {{ .Values.replicas }}"),
//! ])?;
//! let values = values::read("mine.yaml", "replicas: 3".into())?;
//! let rendered = render(&chart, &values, &Options::new("web", "default"), &NoHost)?;
//! assert_eq!(rendered.manifests[0].text, "replicas: 3");
//! # Ok::<(), forelook_helm::Error>(())
//! ```

mod chart;
mod engine;
mod error;
mod manifest;
mod options;
mod release;
mod render;
mod schema;
mod typed;
pub mod values;

pub use chart::{Chart, Dependency, File, Maintainer, Metadata};
pub use engine::{DEFAULT_KUBE_VERSION, ENCODING_FUNCTIONS, KubeVersion};
pub use error::{Error, Place};
pub use manifest::Manifest;
pub use options::{Host, Lookup, NoHost, Options};
pub use render::{Rendered, Used, render};
pub use schema::{Schema, is_valid_format};
pub use values::ValuesRead;
