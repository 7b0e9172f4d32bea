//! Tool names and call ids that fit `[A-Za-z0-9_-]{1,64}`, as providers demand.

use foldhash::HashMap;

use crate::chat::ToolSpec;
use crate::error::{Error, ErrorKind, Result};
use crate::id::mix;

const MAX_LEN: usize = 64;
const HASH_DIGITS: usize = 8;

/// The names of one request's tools, both ways. The same tools always get the same names.
#[derive(Default)]
pub struct ToolNames<'a> {
    to_wire: HashMap<&'a str, String>,
    from_wire: HashMap<String, &'a str>,
}

impl<'a> ToolNames<'a> {
    pub fn new(tools: &'a [ToolSpec]) -> Result<Self> {
        let mut ordered: Vec<&str> = tools.iter().map(|tool| tool.name.as_str()).collect();
        // A name that fits chooses first, and so is never changed.
        ordered.sort_unstable_by_key(|name| (!fits(name), *name));
        let mut names = Self::default();
        for name in ordered {
            let wire = names.free_name(name);
            names.from_wire.insert(wire.clone(), name);
            if names.to_wire.insert(name, wire).is_some() {
                return Err(Error::new(ErrorKind::Config, format!("two tools are named `{name}`: rename one")));
            }
        }
        Ok(names)
    }

    /// A history may name a tool that is no longer offered, or that a model made up.
    pub fn sent(&self, name: &str) -> String {
        self.to_wire.get(name).cloned().unwrap_or_else(|| self.free_name(name))
    }

    pub fn original<'b>(&'b self, wire: &'b str) -> &'b str {
        self.from_wire.get(wire).copied().unwrap_or(wire)
    }

    fn free_name(&self, name: &str) -> String {
        let mut candidate = plain(name);
        let mut salt = 0;
        while !fits(&candidate) || self.from_wire.contains_key(&candidate) {
            candidate = hashed(name, salt);
            salt += 1;
        }
        candidate
    }
}

fn allowed(character: char) -> bool {
    character.is_ascii_alphanumeric() || matches!(character, '_' | '-')
}

fn fits(name: &str) -> bool {
    (1..=MAX_LEN).contains(&name.len()) && name.chars().all(allowed)
}

fn plain(name: &str) -> String {
    name.replace(|character| !allowed(character), "_")
}

fn hashed(name: &str, salt: u128) -> String {
    let stem = plain(name);
    let stem = &stem[..stem.len().min(MAX_LEN - HASH_DIGITS - 1)];
    format!("{stem}_{:0HASH_DIGITS$x}", mix(salt, name.as_bytes()) as u32)
}

/// The id itself if it fits. Another provider may have made it.
#[cfg(feature = "anthropic")]
pub fn call_id(id: &str) -> String {
    if fits(id) { id.into() } else { hashed(id, 0) }
}
