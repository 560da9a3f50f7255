//! A route for every operation.

mod arguments;

use axum::{
    Json, Router,
    extract::{Request, State},
    routing::{MethodFilter, on},
};
use graphban_contract::{Access, Method, Route, activity::Origin};
use graphban_kernel::{Declared, Kernel, Registry};
use serde_json::Value;

pub(crate) use self::arguments::IDEMPOTENCY_HEADER;
use crate::{body, failure::Failure, sender};

pub(crate) fn routes(registry: &Registry) -> Router<Kernel> {
    registry.operations().iter().enumerate().fold(Router::new(), |router, (index, operation)| {
        let Route(method, path) = operation.route;
        let handler = move |State(kernel): State<Kernel>, request| async move {
            serve(&kernel, &kernel.registry().operations()[index], request).await
        };
        router.route(path, on(filter(method), handler))
    })
}

fn filter(method: Method) -> MethodFilter {
    match method {
        Method::Get => MethodFilter::GET,
        Method::Post => MethodFilter::POST,
        Method::Put => MethodFilter::PUT,
        Method::Patch => MethodFilter::PATCH,
        Method::Delete => MethodFilter::DELETE,
    }
}

async fn serve(kernel: &Kernel, operation: &Declared, request: Request) -> Result<Json<Value>, Failure> {
    let (mut parts, body) = request.into_parts();
    let body = body::read(&parts.headers, body).await?;
    let request = sender::describe(kernel, &parts, Origin::Rest)?;
    if body.len() > body::LARGE_BYTES && operation.access != Access::Public {
        kernel.identify(&request).await?;
    }
    match arguments::gather(operation, &mut parts, body).await {
        Ok(arguments) => Ok(Json(kernel.call(&request, operation, arguments).await?)),
        Err(malformed) => {
            // As in the pipeline, a bad credential is reported before bad arguments.
            if operation.access != Access::Public {
                kernel.identify(&request).await?;
            }
            Err(malformed.report(operation.name).into())
        }
    }
}
