//! `/api`: a request to a command, and its result to JSON.

use std::any::Any;
use std::sync::{Arc, LazyLock};

use axum::body::Bytes;
use axum::extract::rejection::RawPathParamsRejection;
use axum::extract::{RawPathParams, Request, State};
use axum::http::header::CONTENT_TYPE;
use axum::response::{IntoResponse, Response};
use axum::routing::{get, on};
use axum::{Extension, Router};
use forelook_store::commands::{EntityType, Upload};
use forelook_store::{Error, ErrorKind};
use serde::Deserializer;

use crate::endpoint::{Endpoint, Visitor, has_body, path_of, visit_all};
use crate::failure::{Failure, malformed};
use crate::gate::Caller;
use crate::pool::blocking;
use crate::{App, Shared, limits, openapi};

/// That of serde_json.
const MAX_NESTING: usize = 128;

struct Routes(Router<Arc<App>>);

impl Visitor for Routes {
    fn visit<C: Endpoint>(&mut self, entity_type: Option<EntityType>) {
        let handler = move |app, caller, path, request| handle::<C>(entity_type, app, caller, path, request);
        let method = C::METHOD.try_into().expect("a standard method");
        self.0 = std::mem::take(&mut self.0).route(&path_of::<C>(entity_type), on(method, handler));
    }
}

pub fn router() -> Router<Arc<App>> {
    static DESCRIPTION: LazyLock<String> = LazyLock::new(|| format!("{:#}\n", openapi::describe()));
    let mut routes = Routes(Router::new().route("/openapi.json", get(async || json(DESCRIPTION.as_str()))));
    visit_all(&mut routes);
    routes.0
}

pub fn json(body: impl Into<Bytes>) -> Response {
    ([(CONTENT_TYPE, "application/json")], body.into()).into_response()
}

async fn handle<C: Endpoint>(
    entity_type: Option<EntityType>,
    State(app): Shared,
    Extension(caller): Extension<Caller>,
    path: Result<RawPathParams, RawPathParamsRejection>,
    request: Request,
) -> Result<Response, Failure> {
    let query = request.uri().query().unwrap_or_default().to_owned();
    let mut command: C = if has_body(&C::METHOD) {
        // `?DryRun=true` must not be passed over.
        if !query.is_empty() {
            return Err(Error::new(ErrorKind::Invalid, "this route takes its fields in the body, and no query").into());
        }
        let body = limits::read_body(request, app.settings.max_body_bytes).await?;
        blocking(move || from_body(&body)).await?
    } else {
        let fields = url::form_urlencoded::Serializer::new(query).extend_pairs(&path.map_err(malformed)?).finish();
        strictly(serde_urlencoded::Deserializer::new(url::form_urlencoded::parse(fields.as_bytes())))?
    };
    entity_type.into_iter().for_each(|it| command.set_entity_type(it));
    if let Some(upload) = (&mut command as &mut (dyn Any + Send)).downcast_mut::<Upload>() {
        app.pulls.fill(upload, &caller.access, &app).await?;
    }
    let output = app.pool.run(&caller.access, command).await?;
    let text = blocking(move || serde_json::to_vec(&output)).await;
    Ok(json(text.map_err(|error| Error::new(ErrorKind::Storage, error))?))
}

fn from_body<C: Endpoint>(body: &[u8]) -> Result<C, Error> {
    let mut reader = serde_json::Deserializer::from_slice(body);
    let command = strictly(&mut reader)?;
    reader.end().map(|()| command).map_err(malformed)
}

/// A misspelt `DryRun` must not become a write, so a field that is not known is an error.
fn strictly<'d, C: Endpoint>(reader: impl Deserializer<'d>) -> Result<C, Error> {
    let mut unknown = None;
    let command = serde_ignored::deserialize(reader, |path| _ = unknown.get_or_insert_with(|| path.to_string()));
    let limit = || format!("it is nested past the limit of {MAX_NESTING} levels");
    let command =
        command.map_err(|error| malformed(error.to_string().replace("recursion limit exceeded", &limit())))?;
    unknown.map_or(Ok(command), |field| Err(malformed(format!("there is no field {field}"))))
}
