//! Tests of approvals, sleeps, events and the notifier.

mod decisions;
mod messages;
mod notices;
mod tools;
mod waits;
mod webhook;
