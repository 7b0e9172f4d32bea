//! Writes an event as one line, with the call that it happened in.

use serde_json::Value;
use tracing::Event;

use super::call::{Call, Fields};
use crate::cli::terminal::output::note;
use crate::cli::terminal::text::{self, DIM, line, paint};
use crate::config::LogFormat;
use crate::time::Timestamp;

const FROM_THE_CALL: [&str; 5] = ["request_id", "span_id", "agent", "recipient", "step"];

pub fn write(format: LogFormat, event: &Event, call: Option<&Call>) {
    let (mut fields, level) = (Fields::default(), event.metadata().level().as_str());
    event.record(&mut fields);
    let Fields(mut fields) = fields;
    let inherited = call.iter().flat_map(|call| FROM_THE_CALL.map(|name| call.fields.0.get_key_value(name)));
    fields.extend(inherited.flatten().map(|(name, value)| (name.clone(), value.clone())));

    if format == LogFormat::Json {
        let own =
            [("timestamp", &*Timestamp::now().to_string()), ("level", level), ("target", event.metadata().target())]
                .map(|(name, value)| (name.into(), Value::from(value)));
        fields.extend(own);
        return text::json(&fields).into_iter().for_each(note);
    }
    let message = fields.remove("message").unwrap_or_default();
    let fields: String = fields.iter().map(|(name, value)| format!(" {name}={value}")).collect();
    let (at, message) = (text::to_the_second(Timestamp::now()), line(message.as_str().unwrap_or_default()));
    note(format_args!("{} {level:5} {message}{}", paint(DIM, at), paint(DIM, line(&fields))));
}
