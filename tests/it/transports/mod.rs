//! Tests of transports.
