//! Conversations with a model, as plain data.
