//! SQLite. Each call has a connection of its own, so none can leave anything behind for the next.

use std::path::Path;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use rusqlite::config::DbConfig;
use rusqlite::hooks::{AuthAction, AuthContext, Authorization};
use rusqlite::limits::Limit;
use rusqlite::types::{Value as Stored, ValueRef};
use rusqlite::{Connection, ErrorCode, OpenFlags, params_from_iter};
use serde_json::{Value, json};

use super::page::{Change, Changed, PAGE_BYTES, Page, Query, float, not_a_query, too_large};
use crate::error::{Error, Result};
use crate::tools::built_in::{bad_input, bad_setting, refused};
use crate::tools::thread::Caller;

/// Their argument names a table or an index, and sets nothing.
const SCHEMA_PRAGMAS: [&str; 7] =
    ["table_list", "table_info", "table_xinfo", "index_list", "index_info", "index_xinfo", "foreign_key_list"];
/// Full-text and R*Tree tables read these.
const READABLE_PRAGMAS: [&str; 2] = ["data_version", "page_size"];
/// Each can make SQLite run native code.
const NATIVE_FUNCTIONS: [&str; 2] = ["load_extension", "fts3_tokenizer"];
const STEPS_BETWEEN_LOOKS: i32 = 100;

pub(super) fn query(path: &Path, query: &Query, caller: Caller) -> Result<Page> {
    let connection = open(path, false, caller)?;
    let mut statement = connection.prepare(&query.sql).map_err(explain)?;
    let width = statement.column_count();
    let columns = (0..width).map(|index| statement.column_name(index).map(String::from));
    let mut page = Page::new(columns.collect::<Result<_, _>>().map_err(explain)?);
    let mut rows = statement.query(params_from_iter(parameters(&query.params)?)).map_err(explain)?;
    let mut to_pass = query.offset;
    while let Some(row) = rows.next().map_err(explain)? {
        if to_pass > 0 {
            to_pass -= 1;
        } else if !page.add((0..width).map(|index| value(row.get_ref_unwrap(index))).collect(), query)? {
            break;
        }
    }
    Ok(page)
}

pub(super) fn execute(path: &Path, change: &Change, caller: Caller) -> Result<Changed> {
    let connection = open(path, true, caller)?;
    let mut statement = connection.prepare(&change.sql).map_err(explain)?;
    let mut rows = statement.query(params_from_iter(parameters(&change.params)?)).map_err(explain)?;
    // A statement with RETURNING commits only after its last row.
    while rows.next().map_err(explain)?.is_some() {}
    Ok(Changed { changed: connection.changes() })
}

fn open(path: &Path, writable: bool, caller: Caller) -> Result<Connection> {
    let flags = if writable { OpenFlags::SQLITE_OPEN_READ_WRITE } else { OpenFlags::SQLITE_OPEN_READ_ONLY };
    let mut connection = Connection::open_with_flags(path, flags).map_err(|error| bad_setting(error.to_string()))?;
    // A read-only file still allows temporary tables.
    connection.pragma_update(None, "query_only", !writable).map_err(explain)?;
    connection.pragma_update(None, "foreign_keys", true).map_err(explain)?;
    connection.set_db_config(DbConfig::SQLITE_DBCONFIG_DEFENSIVE, true).map_err(explain)?;
    // Only some versions of rusqlite give results here, which are errors only for a borrowed handle or a bad limit.
    _ = connection.set_limit(Limit::SQLITE_LIMIT_LENGTH, PAGE_BYTES as i32);
    _ = connection.authorizer(Some(authorize));
    _ = connection.progress_handler(STEPS_BETWEEN_LOOKS, Some(move || caller.has_left()));
    Ok(connection)
}

/// Keeps a statement to its one file, and off the connection's settings. VACUUM attaches a file, so is denied too.
fn authorize(context: AuthContext<'_>) -> Authorization {
    let among = |names: &[&str], name: &str| names.iter().any(|known| known.eq_ignore_ascii_case(name));
    let allowed = match context.action {
        AuthAction::Pragma { pragma_name: name, pragma_value: value } => {
            among(&SCHEMA_PRAGMAS, name) || (value.is_none() && among(&READABLE_PRAGMAS, name))
        }
        AuthAction::Function { function_name } => !among(&NATIVE_FUNCTIONS, function_name),
        // An ATTACH whose file is an expression comes as unknown.
        AuthAction::Attach { .. } | AuthAction::Unknown { .. } => false,
        AuthAction::Transaction { .. } | AuthAction::Savepoint { .. } => false,
        _ => true,
    };
    if allowed { Authorization::Allow } else { Authorization::Deny }
}

fn explain(error: rusqlite::Error) -> Error {
    match error.sqlite_error_code() {
        Some(ErrorCode::ReadOnly) => not_a_query(error),
        Some(ErrorCode::AuthorizationForStatementDenied) => {
            refused("no setting allows ATTACH, VACUUM, a transaction, or a PRAGMA that does not describe the schema")
        }
        Some(ErrorCode::DatabaseBusy | ErrorCode::DatabaseLocked) => Error::transient(error.to_string()),
        Some(ErrorCode::TooBig) => too_large(),
        None | Some(ErrorCode::Unknown) => bad_input(error.to_string()),
        Some(_) => Error::permanent(error.to_string()),
    }
}

fn parameters(values: &[Value]) -> Result<Vec<Stored>> {
    let parameter = |value: &Value| match value {
        Value::Null => Ok(Stored::Null),
        Value::Bool(flag) => Ok(Stored::from(*flag)),
        Value::Number(number) => (number.as_i64().map(Stored::Integer))
            .or_else(|| number.as_f64().filter(|_| number.is_f64()).map(Stored::Real))
            .ok_or_else(|| bad_input(format!("{number} is too large for an integer in SQLite: pass it as text"))),
        Value::String(text) => Ok(Stored::Text(text.clone())),
        Value::Object(fields) if let (1, Some(encoded)) = (fields.len(), value["base64"].as_str()) => {
            STANDARD.decode(encoded).map(Stored::Blob).map_err(|error| bad_input(format!("bad Base64: {error}")))
        }
        Value::Array(_) | Value::Object(_) => Ok(Stored::Text(value.to_string())),
    };
    values.iter().map(parameter).collect()
}

fn value(stored: ValueRef) -> Value {
    match stored {
        ValueRef::Null => Value::Null,
        ValueRef::Integer(number) => number.into(),
        ValueRef::Real(number) => float(number),
        ValueRef::Text(bytes) if let Ok(text) = str::from_utf8(bytes) => text.into(),
        ValueRef::Text(bytes) | ValueRef::Blob(bytes) => json!({ "base64": STANDARD.encode(bytes) }),
    }
}
