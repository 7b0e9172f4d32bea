//! Queries a database, which itself sees to it that a query changes nothing.

mod page;
#[cfg(feature = "postgres")]
mod postgres;
#[cfg(feature = "postgres")]
mod postgres_values;
mod sqlite;
mod tool;

pub use tool::Sql;
