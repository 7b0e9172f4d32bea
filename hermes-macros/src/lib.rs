//! The attribute macros of hermes. Depend on `hermes`, which exports them.
//!
//! Each macro parses its item, validates it and expands it. Bad input gets its error and a fallback.

#![warn(missing_docs)]

mod agent;
mod arguments;
mod attributes;
mod fallback;
mod handler;
mod message;
mod options;
mod output;
mod tool;
mod tools;

use proc_macro::TokenStream;
use syn::{Item, parse_macro_input};

/// Makes a function a tool.
#[proc_macro_attribute]
pub fn tool(options: TokenStream, item: TokenStream) -> TokenStream {
    let item = parse_macro_input!(item as Item);
    tool::expand(options.into(), &item).unwrap_or_else(|error| fallback::tool(item, &error)).into()
}

/// Makes tools of the methods marked `#[tool]`.
#[proc_macro_attribute]
pub fn tools(options: TokenStream, item: TokenStream) -> TokenStream {
    let item = parse_macro_input!(item as Item);
    tools::expand(options.into(), &item).unwrap_or_else(|error| fallback::tools(item, &error)).into()
}

/// Makes a type an agent.
#[proc_macro_attribute]
pub fn agent(options: TokenStream, item: TokenStream) -> TokenStream {
    let item = parse_macro_input!(item as Item);
    agent::expand(options.into(), &item).unwrap_or_else(|error| fallback::agent(item, &error)).into()
}

/// Marks one action of an agent.
#[proc_macro_attribute]
pub fn action(_: TokenStream, item: TokenStream) -> TokenStream {
    // `#[agent]` removes the marks that it reads, so this one is outside such a block.
    let advice = "`#[action]` marks a method of an agent: put `#[agent]` on the `impl` block";
    fallback::unchanged(item.into(), &syn::Error::new(proc_macro2::Span::call_site(), advice)).into()
}

/// Derives `Serialize`, `Deserialize` and `JsonSchema`.
#[proc_macro_attribute]
pub fn message(options: TokenStream, item: TokenStream) -> TokenStream {
    message::expand(options.into(), parse_macro_input!(item as Item)).into()
}
