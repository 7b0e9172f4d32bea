//! Drives a flow.
