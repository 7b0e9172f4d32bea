//! The settings of the file tools, and their cards.

use std::path::Path;
use std::sync::Arc;

use schemars::JsonSchema;

use super::roots::Roots;
use super::{list, read, search, write};
use crate::context::Context;
use crate::error::Result;
use crate::id::Name;
use crate::suggest;
use crate::tool::{IntoTools, Tool};
use crate::tools::built_in::BuiltIn;
use crate::tools::thread::{Caller, on_thread};

/// The tools `files.read`, `files.list` and `files.search`, and `files.write` if a root is writable.
///
/// A path starts with a root's name, as in `notes/tea.md`. Neither `..` nor a symbolic link leads out of its root.
#[derive(Debug)]
pub struct Files {
    name: Name,
    roots: Roots,
}

impl Default for Files {
    fn default() -> Self {
        Self { name: "files".into(), roots: Roots::new(8 << 20) }
    }
}

impl Files {
    /// With no roots, so reaching nothing.
    pub fn new() -> Self {
        Self::default()
    }

    /// Sets what the tools' names start with, in place of `files`.
    pub fn name(self, name: impl Into<Name>) -> Self {
        Self { name: name.into(), ..self }
    }

    /// Lets everything under `folder` be read, as `name/...`. The folder is opened now.
    pub fn root(mut self, name: &str, folder: impl AsRef<Path>) -> Result<Self> {
        self.roots.add(name, folder.as_ref(), false).map(|()| self)
    }

    /// As [`root`](Self::root), and lets files be created and replaced there.
    pub fn writable_root(mut self, name: &str, folder: impl AsRef<Path>) -> Result<Self> {
        self.roots.add(name, folder.as_ref(), true).map(|()| self)
    }

    /// Sets the size of the largest file that is read, searched or written, in place of 8 MiB.
    pub fn max_bytes(mut self, limit: usize) -> Self {
        self.roots.max_bytes = limit;
        self
    }
}

impl IntoTools for Files {
    fn into_tools(self) -> Vec<Arc<dyn Tool>> {
        let roots = Arc::new(self.roots);
        let about = |action: &str, does: &str, names: Vec<&str>| {
            let paths = format!("A path starts with the name of a root, one of {}.", suggest::list(names));
            (format!("{}.{action}", self.name), format!("{does} {paths}"))
        };
        let readable = |action, does| about(action, does, roots.names().collect());
        let reads = readable("read", "Reads a text file, a page at a time.");
        let lists = readable("list", "Lists a folder, in order of name.");
        let searches = readable("search", "Finds the lines that match a pattern, in the text files under a path.");
        let mut tools: Vec<Arc<dyn Tool>> = vec![
            Arc::new(
                tool(reads, &roots, |roots, arguments, ctx, _| read::read(roots, arguments, ctx)).idempotent(true),
            ),
            Arc::new(tool(lists, &roots, |roots, arguments, _, _| list::list(roots, arguments)).idempotent(true)),
            Arc::new(tool(searches, &roots, search::search).idempotent(true)),
        ];
        if roots.writable().next().is_some() {
            let writes = about("write", "Creates a text file, or replaces all of one.", roots.writable().collect());
            tools.push(Arc::new(tool(writes, &roots, |roots, arguments, _, _| write::write(roots, arguments))));
        }
        tools
    }
}

fn tool<A: JsonSchema + Send + 'static, O: JsonSchema + Send + 'static>(
    (name, description): (String, String),
    roots: &Arc<Roots>,
    work: fn(&Roots, A, &Context, Caller) -> Result<O>,
) -> BuiltIn<A, O> {
    let mut tool = BuiltIn::new(name, description, roots, move |roots, arguments, ctx| async move {
        on_thread(&ctx, move |ctx, caller| work(&roots, arguments, ctx, caller)).await
    });
    tool.card.blocking = true;
    tool
}
