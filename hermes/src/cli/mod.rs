//! The commands of the `hermes` binary.
