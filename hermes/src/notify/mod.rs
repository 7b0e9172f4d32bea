//! Tells people, through a chat webhook, of the runs that need them.

mod courier;
mod message;
mod notifier;

pub use notifier::Notifier;
