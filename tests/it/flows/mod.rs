//! Tests of flows.

mod approvals;
mod broken;
mod control;
mod expressions;
mod file;
mod order;
mod pinning;
mod random;
mod reference;
mod support;
