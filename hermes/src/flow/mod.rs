//! Flows as data, and their checker.
