//! What a `call` span has said.

use std::fmt;
use std::time::SystemTime;

use serde_json::{Map, Value};
use tracing::field::{Field, Visit};

use crate::envelope::Metadata;
use crate::transport::trace::{self, TRACEPARENT};

/// The fields of a span or an event.
#[derive(Default)]
pub struct Fields(pub Map<String, Value>);

pub struct Call {
    pub fields: Fields,
    pub began: SystemTime,
    pub trace: u128,
    pub span: u64,
    pub parent: Option<u64>,
    pub has_remote_parent: bool,
}

impl Call {
    /// The ids follow from the run's, as those sent to remote agents do. So a run is one trace across restarts.
    pub fn new(fields: Fields, enclosing: Option<&Self>) -> Self {
        let mut metadata = Metadata::default();
        for key in ["trace_id", TRACEPARENT] {
            fields.0.get(key).into_iter().for_each(|value| metadata.insert(key, value.clone()));
        }
        let request_id = fields.text("request_id");
        let local = enclosing.filter(|call| call.fields.text("request_id") == request_id).map(|call| call.span);
        let remote = trace::parse(fields.text(TRACEPARENT)).map(|(_, span)| span);
        let is_repeated = fields.0.get("repeated").is_some_and(|repeated| repeated == true);
        Self {
            began: SystemTime::now(),
            trace: trace::trace_id(request_id, &metadata),
            // The span of an earlier delivery may have been exported already.
            span: if is_repeated { fastrand::u64(1..) } else { trace::span_id(fields.text("span_id")) },
            parent: local.or(remote),
            has_remote_parent: local.is_none() && remote.is_some(),
            fields,
        }
    }
}

impl Fields {
    /// Empty if there is none.
    pub fn text(&self, name: &str) -> &str {
        self.0.get(name).and_then(Value::as_str).unwrap_or_default()
    }
}

macro_rules! record_as_json {
    ($($method:ident: $value:ty),*) => {$(
        fn $method(&mut self, field: &Field, value: $value) {
            self.0.insert(field.name().into(), value.into());
        }
    )*};
}

impl Visit for Fields {
    record_as_json!(record_bool: bool, record_i64: i64, record_u64: u64, record_f64: f64, record_str: &str);

    fn record_debug(&mut self, field: &Field, value: &dyn fmt::Debug) {
        self.record_str(field, &format!("{value:?}"));
    }
}
