//! Hides the secrets in a file's text before an error quotes it.
//!
//! A key may be misspelt and a line malformed, so nothing is shown unless it is known to be harmless.

use super::variables::is_name_character;
use crate::flow::finding::Span;

/// `text` with stars for all but its punctuation, keys, variables' names and `harmless` parts. No byte moves.
pub(super) fn redact(text: &str, harmless: &[Span]) -> String {
    let mut shown = vec![false; text.len()];
    for span in harmless {
        shown.get_mut(span.start..span.end).unwrap_or_default().fill(true);
    }
    for (colon, _) in text.match_indices(':') {
        if text[colon + 1..].chars().next().is_none_or(char::is_whitespace) || text[..colon].ends_with('"') {
            let before = text[..colon].trim_end_matches(|c: char| c.is_alphanumeric() || "_-.\"".contains(c));
            shown[before.len()..colon].fill(true);
        }
    }
    for (dollar, _) in text.match_indices("${") {
        let after = text[dollar + 2..].trim_start_matches(is_name_character);
        shown[dollar..text.len() - after.len()].fill(true);
    }
    let mut redacted = String::with_capacity(text.len());
    for (at, character) in text.char_indices() {
        match shown[at] || character.is_whitespace() || ":{}[],-\"'#|>".contains(character) {
            true => redacted.push(character),
            false => redacted.extend(std::iter::repeat_n('*', character.len_utf8())),
        }
    }
    redacted
}
