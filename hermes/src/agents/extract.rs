//! Shortens a text by keeping its sentences that bear most on a goal. No word is changed or made up.
//!
//! Scores are whole numbers, so every machine picks the same sentences and a replay builds the same requests.

use std::borrow::Cow;
use std::cmp::Reverse;

use foldhash::{HashMap, HashSet};

const GAP: &str = " … ";
/// Longer sentences, and text that has none, are split.
const LONGEST_PIECE: usize = 400;
/// Words that agree this far count as one, which stands in for a stemmer in any language.
const STEM_CHARS: usize = 5;
/// A goal may be a whole document, and is read again for each text.
const GOAL_BYTES: usize = 2_000;

/// At most `limit` characters of `text`, in its own order.
pub(super) fn extract<'a>(text: &'a str, goal: &str, limit: usize) -> Cow<'a, str> {
    if text.chars().nth(limit).is_none() {
        return text.into();
    }
    let gap = GAP.chars().count();
    let pieces = pieces(text, limit.saturating_sub(gap).clamp(1, LONGEST_PIECE));
    let scores = scores(&pieces, &goal[..goal.floor_char_boundary(GOAL_BYTES)]);
    let mut ranked: Vec<_> = (0..pieces.len()).collect();
    ranked.sort_by_key(|&index| Reverse(scores[index]));

    let (mut room, mut seen) = (limit + gap, HashSet::default());
    ranked.retain(|&index| {
        let piece = pieces[index];
        let left = room.checked_sub(piece.chars().count() + gap).filter(|_| seen.insert(piece.trim()));
        left.inspect(|&left| room = left).is_some()
    });
    ranked.sort_unstable();
    let mut kept = String::new();
    for (place, &index) in ranked.iter().enumerate() {
        if place > 0 && ranked[place - 1] + 1 != index {
            kept.truncate(kept.trim_end().len());
            kept.push_str(GAP);
        }
        kept.push_str(pieces[index]);
    }
    kept.trim().to_owned().into()
}

/// Splits `text` into sentences, list items and table rows, each with the space that follows it.
fn pieces(mut text: &str, longest: usize) -> Vec<&str> {
    let mut pieces = Vec::new();
    while !text.is_empty() {
        let (piece, rest) = text.split_at(piece_length(text, longest));
        if !piece.trim().is_empty() {
            pieces.push(piece);
        }
        text = rest;
    }
    pieces
}

fn piece_length(text: &str, longest: usize) -> usize {
    let (mut last_break, mut previous) = (None, ' ');
    for (count, (at, character)) in text.char_indices().enumerate() {
        let end = at + character.len_utf8();
        if count == longest {
            return last_break.unwrap_or(at);
        }
        // A line that goes on in lower case was only wrapped.
        let ends_line = character == '\n' && !text[end..].trim_start_matches(' ').starts_with(char::is_lowercase);
        if ends_line || "。！？".contains(character) || character.is_whitespace() && ".!?".contains(previous) {
            return end;
        }
        if (character.is_whitespace() || character == ',') && count >= longest / 2 {
            last_break = Some(end);
        }
        previous = character;
    }
    text.len()
}

/// A piece scores for each word of the goal that it has, the more so the fewer pieces have it. It gains a little from
/// its neighbours, and from holding a figure.
fn scores(pieces: &[&str], goal: &str) -> Vec<u64> {
    let wanted: HashSet<_> = terms(goal).collect();
    let found: Vec<HashSet<_>> =
        pieces.iter().map(|piece| terms(piece).filter_map(|term| wanted.get(&term)).collect()).collect();
    let mut counts = HashMap::<_, usize>::default();
    found.iter().flatten().for_each(|term| *counts.entry(term).or_default() += 1);
    let weight = |term| u64::from((2 * pieces.len() / counts[&term]).ilog2()).pow(2);
    let own: Vec<u64> = found.iter().map(|terms| terms.iter().map(weight).sum()).collect();
    let score = |(index, piece): (usize, &&str)| {
        let beside = [index.wrapping_sub(1), index + 1].into_iter().filter_map(|index| own.get(index)).max();
        8 * own[index] + beside.unwrap_or(&0) + u64::from(piece.contains(|c: char| c.is_ascii_digit()))
    };
    pieces.iter().enumerate().map(score).collect()
}

/// The stems of words, and in scripts without spaces each character.
fn terms(text: &str) -> impl Iterator<Item = String> {
    let unspaced = |c: char| ('\u{2e80}'..='\u{9fff}').contains(&c);
    let words = text.split(move |c: char| !c.is_alphanumeric() || unspaced(c)).filter(|word| !word.is_empty());
    let stem = |word: &str| match word.starts_with(char::is_numeric) {
        true => word.into(),
        false => word.trim_end_matches('s').chars().take(STEM_CHARS).flat_map(char::to_lowercase).collect(),
    };
    words.map(stem).chain(text.chars().filter(move |&c| unspaced(c) && c.is_alphanumeric()).map(String::from))
}
