//! The suite that every transport passes.

mod checks;
mod fixture;
mod suite;

pub use fixture::Subject;
pub use suite::check_transport;
