//! Tests of macros.
