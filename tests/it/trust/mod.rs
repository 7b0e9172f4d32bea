//! Secrets, untrusted content and the audit view.

mod audit;
mod caution;
mod fence;
mod secrets;
