//! The attribute macros of hermes. Depend on `hermes`, which exports them.
