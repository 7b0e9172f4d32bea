//! Ready-made agents.
