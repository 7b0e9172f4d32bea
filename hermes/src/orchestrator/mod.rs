//! Drives flows.

use std::sync::Arc;

use futures_util::future::BoxFuture;

use crate::card::{Directory, Listing, RecipientKind};
use crate::context::{Context, Handler, Request};
use crate::envelope::Reply;
use crate::error::{Error, ErrorKind, Result};
use crate::flow::Flow;
use crate::journal::Place;

/// Lists and checks `flows`, and gives a handler for each, in the same order.
pub(crate) fn install(flows: Vec<Flow>, directory: &mut Directory) -> Result<Vec<Arc<dyn Handler>>> {
    for flow in &flows {
        directory.add(Listing::new(flow.name().into(), RecipientKind::Flow, String::new()))?;
    }
    for step in flows.iter().flat_map(|flow| &flow.steps) {
        directory.find(&step.to).map_err(|error| Error::new(ErrorKind::Config, error))?;
    }
    Ok(flows.into_iter().map(|flow| Arc::new(flow) as _).collect())
}

impl Handler for Flow {
    fn handle<'a>(&'a self, ctx: &'a Context) -> BoxFuture<'a, Result<Reply>> {
        Box::pin(async move {
            let mut content = ctx.envelope().content.clone();
            for step in &self.steps {
                let place = Some(Place::new(step.id.clone()));
                let request = Request { place, ..Request::new(step.to.clone(), content) };
                content = ctx.0.clone().call(request).finish().await?.content;
            }
            Ok(content.into())
        })
    }
}
