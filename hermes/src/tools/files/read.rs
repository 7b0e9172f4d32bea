//! Reads a page of a file.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::roots::Roots;
use crate::context::Context;
use crate::error::Result;

const USUAL_PAGE: usize = 16 << 10;
const LARGEST_PAGE: usize = 1 << 20;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Arguments {
    /// The file, as `root/folder/name`.
    path: String,
    /// Where to start, in bytes: a page's `next_offset`, or a search result's `offset`.
    #[serde(default)]
    offset: usize,
    /// How many bytes to read: 16384 unless given, and at most 1048576.
    length: Option<usize>,
}

#[derive(Serialize, JsonSchema)]
pub(super) struct Page {
    /// Where the next page starts, if there is one.
    next_offset: Option<usize>,
    /// The length of the whole text, in bytes.
    size: usize,
    text: String,
}

pub(super) fn read(roots: &Roots, arguments: Arguments, ctx: &Context) -> Result<Page> {
    let text = roots.text(&roots.find(&arguments.path)?, ctx)?;
    let start = text.floor_char_boundary(arguments.offset);
    let end = text.ceil_char_boundary(start + arguments.length.unwrap_or(USUAL_PAGE).clamp(1, LARGEST_PAGE));
    Ok(Page { next_offset: (end < text.len()).then_some(end), size: text.len(), text: text[start..end].into() })
}
