//! Follows a link through the file system.

use std::collections::{HashMap, HashSet};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use percent_encoding::percent_decode_str;

use crate::markdown::{Link, Page, is_markdown};

/// Remembers the anchors of each page, since many links lead to the same few.
#[derive(Default)]
pub struct Resolver {
    anchors: Mutex<HashMap<PathBuf, Arc<HashSet<String>>>>,
}

/// Whether a link leads to the web, or to a Rust item such as `std::io` that only rustdoc can find.
pub fn is_external(target: &str) -> bool {
    let is_scheme = |text: &str| text.chars().all(|c| c.is_ascii_alphanumeric() || "+-.".contains(c));
    target.starts_with("//")
        || target.contains("::")
        || target.split_once(':').is_some_and(|(scheme, _)| is_scheme(scheme))
}

impl Resolver {
    /// What is wrong with a link on `page`, if anything. An address that starts with `/` starts at `root`.
    pub fn problem(&self, root: &Path, page: &Path, link: &Link) -> Option<String> {
        if link.is_undefined {
            return Some("no such reference".into());
        }
        let (address, fragment) = link.target.split_once('#').unwrap_or((&link.target, ""));
        let (path, query) = address.split_once('?').unwrap_or((address, ""));
        let mut file = locate(root, page, &decode(path));
        if !file.exists() {
            return Some("no such file".into());
        }
        if file.is_dir() {
            file.push("README.md");
        }
        let anchor = decode(fragment).to_lowercase();
        let anchor = anchor.trim_start_matches("user-content-");
        // GitHub gives every page these anchors, and gives source text one for each line.
        if ["", "top", "readme"].contains(&anchor)
            || query.contains("plain=1")
            || !is_markdown(&file)
            || !file.is_file()
        {
            return None;
        }
        match self.anchors_of(file) {
            Ok(anchors) => (!anchors.contains(anchor)).then(|| "no such anchor".into()),
            Err(error) => Some(format!("cannot be read ({error})")),
        }
    }

    fn anchors_of(&self, page: PathBuf) -> io::Result<Arc<HashSet<String>>> {
        let known = || self.anchors.lock().expect("nothing panics with the lock held");
        if let Some(anchors) = known().get(&page) {
            return Ok(anchors.clone());
        }
        let anchors = Arc::new(Page::read(&page)?.anchors);
        known().insert(page, anchors.clone());
        Ok(anchors)
    }
}

/// Resolves `..` by the text alone, as a browser does.
fn locate(root: &Path, page: &Path, path: &str) -> PathBuf {
    let mut file = match path {
        "" => return page.into(),
        _ if path.starts_with('/') => root.to_owned(),
        _ => page.parent().unwrap_or(root).to_owned(),
    };
    for segment in path.split('/') {
        match segment {
            "" | "." => {}
            ".." => _ = file.pop(),
            name => file.push(name),
        }
    }
    file
}

fn decode(text: &str) -> String {
    percent_decode_str(text).decode_utf8_lossy().into_owned()
}
