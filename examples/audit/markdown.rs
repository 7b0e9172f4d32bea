//! Reads the links and anchors of a Markdown page, as GitHub renders it.

use std::collections::{HashMap, HashSet};
use std::path::Path;
use std::sync::LazyLock;
use std::{fs, io};

use hermes::prelude::*;
use pulldown_cmark::{BrokenLink, Event, LinkType, Options, Parser, Tag, TagEnd};
use regex::Regex;

const GITHUB: Options = Options::ENABLE_TABLES
    .union(Options::ENABLE_FOOTNOTES)
    .union(Options::ENABLE_STRIKETHROUGH)
    .union(Options::ENABLE_TASKLISTS)
    .union(Options::ENABLE_YAML_STYLE_METADATA_BLOCKS);

static NOT_IN_SLUG: LazyLock<Regex> = LazyLock::new(|| regex(r"[^\w\- ]"));
static COMMENT_OR_TAG: LazyLock<Regex> =
    LazyLock::new(|| regex(r#"(?s)<!--.*?(?:-->|$)|<([a-zA-Z](?:"[^"]*"|'[^']*'|[^'"<>])*)>"#));
static ATTRIBUTE: LazyLock<Regex> = LazyLock::new(|| regex(r#"([\w:-]+)\s*=\s*("[^"]*"|'[^']*'|\S+)"#));

fn regex(pattern: &str) -> Regex {
    Regex::new(pattern).expect("the pattern is valid")
}

#[message]
pub struct Link {
    pub line: usize,
    /// The address as written, or the label of a reference that is not defined.
    pub target: String,
    pub is_undefined: bool,
}

#[derive(Default)]
pub struct Page {
    pub links: Vec<Link>,
    /// In lower case, since GitHub finds an anchor in either.
    pub anchors: HashSet<String>,
    line_starts: Vec<usize>,
    /// How many headings have had each slug.
    slugs: HashMap<String, usize>,
}

pub fn is_markdown(path: &Path) -> bool {
    path.extension().is_some_and(|it| it.eq_ignore_ascii_case("md") || it.eq_ignore_ascii_case("markdown"))
}

impl Page {
    /// Bytes that are not UTF-8 do not stop the rest from being read.
    pub fn read(path: &Path) -> io::Result<Self> {
        Ok(Self::parse(String::from_utf8_lossy(&fs::read(path)?).trim_start_matches('\u{feff}')))
    }

    fn parse(text: &str) -> Self {
        let line_starts = text.match_indices('\n').map(|(offset, _)| offset + 1).collect();
        let mut page = Self { line_starts, ..Self::default() };
        // `[text][label]` is surely meant as a link. `[text]` and `grid[x][y]` are not.
        let undefined = |link: BrokenLink| {
            let follows_a_word = text[..link.span.start].ends_with(|c: char| c.is_alphanumeric() || c == ']');
            (link.link_type != LinkType::Shortcut && !follows_a_word).then(|| (link.reference.into_static(), "".into()))
        };
        let (mut heading, mut open_images) = (String::new(), 0);
        for (event, span) in Parser::new_with_broken_link_callback(text, GITHUB, Some(undefined)).into_offset_iter() {
            match event {
                Event::Start(Tag::Link { link_type, dest_url, .. }) => page.add_link(span.start, &dest_url, link_type),
                Event::Start(Tag::Image { link_type, dest_url, .. }) => {
                    page.add_link(span.start, &dest_url, link_type);
                    open_images += 1;
                }
                Event::End(TagEnd::Image) => open_images -= 1,
                Event::Start(Tag::HtmlBlock) | Event::InlineHtml(_) => page.add_html(span.start, &text[span]),
                Event::Start(Tag::Heading { .. }) => heading.clear(),
                Event::Text(words) | Event::Code(words) if open_images == 0 => heading.push_str(&words),
                Event::End(TagEnd::Heading(_)) => page.add_heading(&heading),
                _ => {}
            }
        }
        page
    }

    fn add_link(&mut self, offset: usize, target: &str, kind: LinkType) {
        let line = self.line_starts.partition_point(|&start| start <= offset) + 1;
        let is_undefined = matches!(kind, LinkType::ReferenceUnknown | LinkType::CollapsedUnknown);
        if kind != LinkType::Email {
            self.links.push(Link { line, target: target.trim().into(), is_undefined });
        }
    }

    /// The second `Usage` is `usage-1`, unless another heading already is.
    fn add_heading(&mut self, text: &str) {
        let base = NOT_IN_SLUG.replace_all(&text.to_lowercase(), "").replace(' ', "-");
        let mut slug = base.clone();
        while self.slugs.contains_key(&slug) {
            let repeats = self.slugs.entry(base.clone()).or_default();
            *repeats += 1;
            slug = format!("{base}-{repeats}");
        }
        self.slugs.insert(slug.clone(), 0);
        self.anchors.insert(slug);
        // Site generators let a heading name itself: `# Usage {#use}`.
        self.anchors.extend(text.strip_suffix('}').and_then(|it| it.rsplit_once("{#")).map(|it| it.1.to_lowercase()));
    }

    fn add_html(&mut self, offset: usize, html: &str) {
        for tag in COMMENT_OR_TAG.captures_iter(html).filter_map(|found| found.get(1)) {
            for attribute in ATTRIBUTE.captures_iter(tag.as_str()) {
                let value = attribute[2].trim_matches(['"', '\'']).replace("&amp;", "&");
                match attribute[1].to_lowercase().as_str() {
                    "id" | "name" => _ = self.anchors.insert(value.to_lowercase()),
                    "href" | "src" => self.add_link(offset + tag.start(), &value, LinkType::Inline),
                    _ => {}
                }
            }
        }
    }
}
