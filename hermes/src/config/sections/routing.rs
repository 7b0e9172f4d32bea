//! `routing:` the agents that live in other processes.

use crate::config::document::Document;
use crate::config::draft::Draft;
use crate::flow::file::tree::Tree;
use std::time::Duration;

use futures_util::FutureExt;
use serde::Deserialize;
use serde_json::{Map, Value};

use crate::card::AgentCard;
use crate::config::decode::place_of;
use crate::config::secret::Secret;
use crate::flow::file::tree::Entry;
use crate::id::Name;
use crate::policy::{Policy, RetryPolicy};
use crate::runtime::RuntimeBuilder;
use crate::time::optional_duration;
use crate::transport::{HttpAgent, RemoteAgent, Transport};

#[derive(Deserialize)]
struct Route {
    #[serde(rename = "type")]
    kind: Kind,
    endpoint: Option<Secret>,
    token: Option<Secret>,
    #[serde(default)]
    idempotent: bool,
    remote_name: Option<Name>,
    #[serde(default)]
    description: String,
    input_schema: Option<Map<String, Value>>,
    output_schema: Option<Map<String, Value>>,
    #[serde(default)]
    fetch_card: bool,
    #[serde(default, with = "optional_duration")]
    timeout: Option<Duration>,
    retry: Option<RetryPolicy>,
    concurrency: Option<usize>,
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Kind {
    Local,
    Http,
}

pub fn read(tree: &Tree, document: &mut Document, draft: &mut Draft) {
    let Some(map) = document.fields(tree, &["agent_map"]).and_then(|mut entries| entries.pop()) else { return };
    for entry in document.entries(map.value).unwrap_or_default() {
        let Some(route) = document.decode_entry::<Route>(&entry) else {
            draft.names.insert(entry.key.into());
            continue;
        };
        match route.kind {
            Kind::Local => local(&entry, document),
            Kind::Http => {
                draft.declare(entry.key.as_str().into(), entry.key_span, document);
                http(&route, &entry, document).into_iter().for_each(|agent| register(agent, &route, draft));
            }
        }
    }
}

fn local(entry: &Entry, document: &mut Document) {
    document.mentions.push((entry.key.as_str().into(), entry.key_span));
    for other in document.entries(entry.value).into_iter().flatten().filter(|other| other.key != "type") {
        let problem = document.report.add(other.key_span, format!("a local agent takes no `{}` here", other.key));
        problem.help("its timeout, retries and concurrency go under `policies`");
    }
}

fn http(route: &Route, entry: &Entry, document: &mut Document) -> Option<HttpAgent> {
    let Some(Secret(endpoint)) = &route.endpoint else {
        let problem = document.report.add(entry.key_span, "`endpoint` is missing");
        problem.help("add one, such as `endpoint: \"http://127.0.0.1:9000/assess\"`");
        return None;
    };
    let agent = document.accept(place_of(entry, "endpoint"), HttpAgent::new(&entry.key, endpoint))?;
    document.accept(place_of(entry, "token"), route.token.iter().try_fold(agent, |agent, token| agent.token(&token.0)))
}

fn register(agent: RemoteAgent<impl Transport>, route: &Route, draft: &mut Draft) {
    let policy = Policy { timeout: route.timeout, retry: route.retry, concurrency: route.concurrency, ..Policy::new() };
    let agent = route.remote_name.clone().into_iter().fold(agent, RemoteAgent::remote_name);
    let agent = agent
        .idempotent(route.idempotent)
        .schemas(route.input_schema.clone().map(Into::into), route.output_schema.clone().map(Into::into))
        .with_card(|card| AgentCard { policy, ..card.description(&route.description) });
    if !route.fetch_card {
        return draft.build(|builder| builder.agent(agent));
    }
    let fetched =
        agent.fetch_card().map(|agent| agent.map(|it| Box::new(|builder: RuntimeBuilder| builder.agent(it)) as _));
    draft.pending.push(fetched.boxed());
}
