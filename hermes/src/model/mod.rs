//! The trait that a model implements.
