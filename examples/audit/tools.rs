//! The tools, which do all of the reading.
//!
//! They change nothing, so they are `idempotent`: one that a crash cuts off simply runs again.
//! They are plain blocking functions, which hermes keeps off the async threads.

use std::path::{Path, PathBuf};

use hermes::prelude::*;
use walkdir::{DirEntry, WalkDir};

use crate::markdown::{Link, Page, is_markdown};
use crate::report::Finding;
use crate::resolve::{Resolver, is_external};

const IGNORED_FOLDERS: [&str; 6] = [".git", ".hg", ".venv", "venv", "node_modules", "target"];

#[message]
pub struct Survey {
    /// Paths from the folder, in order.
    pub pages: Vec<String>,
    pub unreadable: Vec<Finding>,
}

/// Lists a folder's Markdown pages. Links to other folders are not followed, so they cannot loop.
#[tool(idempotent, timeout = "10m")]
pub fn find_pages(folder: PathBuf) -> Result<Survey> {
    let name = |path: &Path| path.strip_prefix(&folder).unwrap_or(path).to_string_lossy().into_owned();
    let is_wanted = |entry: &DirEntry| entry.depth() == 0 || !IGNORED_FOLDERS.iter().any(|it| entry.file_name() == *it);
    let mut survey = Survey { pages: Vec::new(), unreadable: Vec::new() };
    for entry in WalkDir::new(&folder).sort_by_file_name().into_iter().filter_entry(is_wanted) {
        match entry {
            Ok(entry) if is_markdown(entry.path()) && entry.path().is_file() => survey.pages.push(name(entry.path())),
            Ok(_) => {}
            Err(error) => survey.unreadable.push(Finding::unchecked(name(error.path().unwrap_or(&folder)), error)),
        }
    }
    Ok(survey)
}

/// Lists the links and images of a page that lead to files, and not to the web.
#[tool(idempotent)]
pub fn read_links(path: PathBuf) -> Result<Vec<Link>> {
    let links = Page::read(&path)?.links.into_iter();
    Ok(links.filter(|link| !is_external(&link.target)).collect())
}

/// Tools that share state are methods.
#[derive(Default)]
pub struct Links {
    resolver: Resolver,
}

#[tools]
impl Links {
    /// Follows the links of a page, and gives those that lead nowhere.
    #[tool(idempotent)]
    pub fn check_links(&self, page: String, folder: PathBuf, links: Vec<Link>) -> Result<Vec<Finding>> {
        let repository = folder.ancestors().find(|it| it.join(".git").exists()).unwrap_or(&folder);
        let path = folder.join(&page);
        let check = |link: Link| {
            let problem = format!("{}: {}", self.resolver.problem(repository, &path, &link)?, link.target);
            Some(Finding { page: page.clone(), line: Some(link.line), problem })
        };
        Ok(links.into_iter().filter_map(check).collect())
    }
}
