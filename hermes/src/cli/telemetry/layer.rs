//! Keeps each call's fields, for the log lines inside it and for its export.

use std::sync::Arc;

use tracing::span::{Attributes, Id, Record};
use tracing::{Event, Subscriber};
use tracing_subscriber::layer::{Context, Layer};
use tracing_subscriber::registry::LookupSpan;

use super::call::{Call, Fields};
use super::logs;
use super::otlp::Exporter;
use crate::config::LogFormat;

/// It is given `call` spans and no others.
pub struct CallLayer {
    pub format: LogFormat,
    pub exporter: Option<Arc<Exporter>>,
}

impl<S: Subscriber + for<'a> LookupSpan<'a>> Layer<S> for CallLayer {
    fn on_new_span(&self, attributes: &Attributes, id: &Id, ctx: Context<S>) {
        let (Some(span), mut fields) = (ctx.span(id), Fields::default()) else { return };
        attributes.record(&mut fields);
        let parent = span.parent();
        let call = Call::new(fields, parent.as_ref().map(|it| it.extensions()).as_ref().and_then(|it| it.get()));
        span.extensions_mut().insert(call);
    }

    fn on_record(&self, id: &Id, values: &Record, ctx: Context<S>) {
        if let Some(span) = ctx.span(id)
            && let Some(call) = span.extensions_mut().get_mut::<Call>()
        {
            values.record(&mut call.fields);
        }
    }

    fn on_event(&self, event: &Event, ctx: Context<S>) {
        let span = ctx.event_span(event);
        logs::write(self.format, event, span.as_ref().map(|it| it.extensions()).as_ref().and_then(|it| it.get()));
    }

    fn on_close(&self, id: Id, ctx: Context<S>) {
        if let Some((exporter, span)) = self.exporter.as_ref().zip(ctx.span(&id))
            && let Some(call) = span.extensions().get()
        {
            exporter.export(call);
        }
    }
}
