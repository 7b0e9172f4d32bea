//! Turns HTML into text for a reader. It builds no tree, so time grows with length alone, however deep the nesting.

use html5gum::{DefaultEmitter, StartTag, Token, Tokenizer};

const UNSEEN: [&str; 7] = ["script", "style", "template", "noscript", "iframe", "noembed", "svg"];
const PARAGRAPHS: [&str; 14] =
    ["title", "p", "h1", "h2", "h3", "h4", "h5", "h6", "pre", "blockquote", "table", "ul", "ol", "hr"];
const LINES: [&str; 16] = [
    "br", "div", "li", "tr", "dt", "dd", "section", "article", "header", "footer", "nav", "main", "aside", "form",
    "figure", "option",
];

pub(super) fn readable(html: &str) -> String {
    let mut emitter = DefaultEmitter::<()>::default();
    emitter.naively_switch_states(true);
    let mut page = Page::default();
    for Ok(token) in Tokenizer::new_with_emitter(html, emitter) {
        match token {
            Token::StartTag(tag) => page.open(&String::from_utf8_lossy(&tag.name), &tag),
            Token::EndTag(tag) => page.close(&String::from_utf8_lossy(&tag.name)),
            Token::String(text) => page.write(&String::from_utf8_lossy(&text)),
            _ => {}
        }
    }
    page.text
}

/// What comes before the next word. The widest that is asked for wins.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
enum Gap {
    #[default]
    None,
    Space,
    Cell,
    Line,
    Paragraph,
}

#[derive(Default)]
struct Page {
    text: String,
    gap: Gap,
    /// The mark of a heading or a list item, written only if a word follows.
    mark: &'static str,
    /// The element whose content is being left out, and how many of its kind are open.
    unseen: Option<(String, usize)>,
    preformatted: bool,
    /// The open link's target, and how long the text was when it opened.
    link: Option<(String, usize)>,
}

impl Page {
    fn open(&mut self, name: &str, tag: &StartTag<()>) {
        let attribute = |key: &str| Some(String::from_utf8_lossy(tag.attributes.get(key.as_bytes())?).into_owned());
        if let Some((unseen, depth)) = &mut self.unseen {
            *depth += usize::from(unseen == name && !tag.self_closing);
            return;
        }
        self.separate(name);
        match name {
            _ if UNSEEN.contains(&name) && !(tag.self_closing && name == "svg") => self.unseen = Some((name.into(), 1)),
            "h1" | "h2" | "h3" | "h4" | "h5" | "h6" => self.mark = &"###### "[usize::from(b'6' - name.as_bytes()[1])..],
            "li" => self.mark = "- ",
            "pre" => self.preformatted = true,
            "a" => self.link = attribute("href").filter(|to| leads_away(to)).map(|to| (to, self.text.len())),
            "img" => self.write(&format!(" {} ", attribute("alt").unwrap_or_default())),
            _ => {}
        }
    }

    fn close(&mut self, name: &str) {
        if let Some((unseen, depth)) = &mut self.unseen {
            *depth -= usize::from(unseen == name);
            self.unseen.take_if(|(_, depth)| *depth == 0);
            return;
        }
        self.separate(name);
        match name {
            "h1" | "h2" | "h3" | "h4" | "h5" | "h6" | "li" => self.mark = "",
            "pre" => self.preformatted = false,
            "a" => {
                if let Some((target, _)) = self.link.take().filter(|(_, start)| self.text.len() > *start) {
                    self.text.extend([" <", target.trim(), ">"]);
                }
            }
            _ => {}
        }
    }

    fn separate(&mut self, name: &str) {
        self.gap = self.gap.max(match name {
            _ if PARAGRAPHS.contains(&name) => Gap::Paragraph,
            _ if LINES.contains(&name) => Gap::Line,
            "td" | "th" => Gap::Cell,
            _ => Gap::None,
        });
    }

    fn write(&mut self, text: &str) {
        if self.unseen.is_some() {
            return;
        }
        if self.preformatted {
            return self.word(text);
        }
        for (index, word) in text.split(|it: char| it.is_ascii_whitespace()).enumerate() {
            if index > 0 {
                self.gap = self.gap.max(Gap::Space);
            }
            if !word.is_empty() {
                self.word(word);
            }
        }
    }

    fn word(&mut self, word: &str) {
        let gap = match std::mem::take(&mut self.gap) {
            _ if self.text.is_empty() => "",
            Gap::None => "",
            Gap::Space => " ",
            Gap::Cell => " | ",
            Gap::Line => "\n",
            Gap::Paragraph => "\n\n",
        };
        self.text.extend([gap, std::mem::take(&mut self.mark), word]);
    }
}

fn leads_away(target: &str) -> bool {
    !target.is_empty() && !["#", "javascript:", "data:"].iter().any(|start| target.starts_with(start))
}
