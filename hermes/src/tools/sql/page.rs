//! What the SQL tools take and give, on any database.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Number, Value};

use crate::error::{Error, ErrorKind, Result};
use crate::tools::built_in::refused;

const USUAL_ROWS: usize = 100;
const MOST_ROWS: usize = 1000;
pub(super) const PAGE_BYTES: usize = 4 << 20;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Query {
    /// One statement that only reads. Give it an ORDER BY if you will ask for more pages.
    pub sql: String,
    /// The values of its placeholders, in order.
    #[serde(default)]
    pub params: Vec<Value>,
    /// How many rows to pass over: a page's `next_offset`.
    #[serde(default)]
    pub offset: u32,
    /// How many rows to give: 100 unless given, and at most 1000.
    limit: Option<usize>,
}

impl Query {
    pub fn limit(&self) -> usize {
        self.limit.unwrap_or(USUAL_ROWS).clamp(1, MOST_ROWS)
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Change {
    /// One statement.
    pub sql: String,
    /// The values of its placeholders, in order.
    #[serde(default)]
    pub params: Vec<Value>,
}

#[derive(Serialize, JsonSchema)]
pub(super) struct Changed {
    /// How many rows were inserted, updated or deleted.
    pub changed: u64,
}

#[derive(Serialize, JsonSchema)]
pub(super) struct Page {
    columns: Vec<String>,
    /// The `offset` of the next page, if there is one.
    next_offset: Option<u64>,
    /// Each row's values, in the order of `columns`.
    rows: Vec<Vec<Value>>,
    #[serde(skip)]
    bytes: usize,
}

impl Page {
    pub fn new(columns: Vec<String>) -> Self {
        Self { columns, next_offset: None, rows: Vec::new(), bytes: 0 }
    }

    /// Adds the row, and gives false if it belongs on the next page. No value is ever cut.
    pub fn add(&mut self, row: Vec<Value>, query: &Query) -> Result<bool> {
        self.bytes += serde_json::to_vec(&row)?.len();
        if self.rows.len() < query.limit() && self.bytes <= PAGE_BYTES {
            self.rows.push(row);
            return Ok(true);
        }
        if self.rows.is_empty() {
            return Err(too_large());
        }
        self.next_offset = Some(u64::from(query.offset) + self.rows.len() as u64);
        Ok(false)
    }
}

/// JSON has no number for these three.
pub(super) fn float(value: f64) -> Value {
    let name = || if value.is_nan() { "NaN" } else { ["-Infinity", "Infinity"][usize::from(value > 0.0)] };
    Number::from_f64(value).map_or_else(|| name().into(), Value::Number)
}

pub(super) fn too_large() -> Error {
    Error::new(ErrorKind::Limit, format!("a row is over the limit of {PAGE_BYTES} bytes: select less of it"))
}

pub(super) fn not_a_query(why: impl std::fmt::Display) -> Error {
    refused(format!("this tool only reads ({why}): set the SQL tool's `writable`, and call its `execute`"))
}
