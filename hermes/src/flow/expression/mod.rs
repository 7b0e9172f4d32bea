//! Jinja expressions. minijinja parses them and supplies the filters.
//!
//! Operators are applied here, on JSON as it lies: minijinja would order text against a number without complaint,
//! and would not say which fields exist when a path leads nowhere.

mod arithmetic;
mod compare;
mod filters;
mod lists;
pub(super) mod operator;
pub(super) mod parse;
pub(super) mod typing;
