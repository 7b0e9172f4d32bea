//! A store that fails on demand, and the suite that every store passes.

mod faulty;
mod plan;
mod suite;

pub use faulty::FaultyStore;
pub use suite::check_store;
