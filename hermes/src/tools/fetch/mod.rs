//! Fetches pages from listed hosts.

mod addresses;
mod body;
mod hosts;
mod html;
mod tool;

pub use tool::Fetch;
