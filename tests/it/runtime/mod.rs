//! The promises of the Router and of a run's life.
