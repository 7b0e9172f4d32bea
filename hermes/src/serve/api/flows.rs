//! The registered flows, and the checker.

use axum::Json;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::extract::{Body, Path};
use super::problem::{Answered, Problem};
use super::schemas;
use super::shared::App;
use crate::card::{Listing, RecipientKind};
use crate::error::Error;
use crate::flow::Finding;
use crate::flow::file::yaml;
use crate::flow::outline::{self, StepOutline};

/// Lists the registered flows.
#[utoipa::path(get, path = "/flows", tag = "flows", responses((status = OK, body = Vec<schemas::Listing>)))]
pub(super) async fn list_flows(app: App) -> Json<Vec<Listing>> {
    let listings = app.runtime.directory().listings();
    Json(listings.iter().filter(|listing| listing.kind == RecipientKind::Flow).cloned().collect())
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Path)]
pub(super) struct FlowPath {
    /// The flow's name.
    name: String,
}

/// A flow's definition and graph.
#[derive(Serialize, ToSchema)]
pub(super) struct Definition {
    #[serde(flatten)]
    #[schema(value_type = schemas::Listing)]
    listing: Listing,
    /// The text that it was read from, or else one that reads back as it. A flow with a closure has none.
    yaml: Option<String>,
    steps: Vec<StepOutline>,
}

/// Gives one flow.
#[utoipa::path(get, path = "/flows/{name}", tag = "flows", params(FlowPath), responses((status = OK, body = Definition)))]
pub(super) async fn get_flow(app: App, Path(FlowPath { name }): Path<FlowPath>) -> Answered<Definition> {
    let listing = app.runtime.directory().find(&name)?.clone();
    let flow = app.runtime.engine.router.flows().find(|flow| flow.name() == name);
    let flow = flow.ok_or_else(|| Problem::not_found(format!("`{}` is not a flow", listing.name)))?;
    let yaml = flow.source.as_ref().map(|source| source.text.clone()).or_else(|| flow.to_yaml().ok());
    Ok(Json(Definition { listing, yaml, steps: outline::of_flow(flow) }))
}

/// The text of a flow file.
#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Draft {
    yaml: String,
}

/// What the checker made of a draft.
#[derive(Serialize, ToSchema)]
pub(super) struct Verdict {
    /// Every problem. With none, the flow can be registered in this runtime.
    #[schema(value_type = Vec<schemas::Finding>)]
    findings: Vec<Finding>,
    /// The steps that could be read, or null if the text holds no flow.
    steps: Option<Vec<StepOutline>>,
}

/// Checks a flow file against this runtime's recipients. It registers and runs nothing.
#[utoipa::path(post, path = "/check", tag = "flows", request_body = Draft, responses((status = OK, body = Verdict)))]
pub(super) async fn check_flow(app: App, Body(draft): Body<Draft>) -> Answered<Verdict> {
    // A file of megabytes would hold up the runs that share this thread.
    let check = tokio::task::spawn_blocking(move || {
        let (flow, findings) = yaml::load("flow.yaml", &draft.yaml, Some(app.runtime.directory()));
        Verdict { findings, steps: flow.as_ref().map(outline::of_flow) }
    });
    Ok(Json(check.await.map_err(Error::from_any)?))
}
