//! Doubles for models.

mod scripted;

pub use scripted::ScriptedModel;
