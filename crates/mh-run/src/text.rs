//! Users' text, made fit to show.

use std::borrow::Cow;

use crate::digits::count;

/// Text with nothing in it that would move the cursor, start an escape code or reorder a line.
pub fn printable(text: &str) -> Cow<'_, str> {
    let is_active = |next: char| {
        next.is_control() || matches!(next, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
    };
    if !text.contains(is_active) {
        return text.into();
    }
    let visible = |next: char| match next {
        '\t' | '\n' | '\r' => ' ',
        _ if is_active(next) => char::REPLACEMENT_CHARACTER,
        _ => next,
    };
    text.chars().map(visible).collect::<String>().into()
}

/// The first few of `all` names, and how many more there are.
pub(crate) fn some_of(names: impl Iterator<Item = String>, all: usize) -> String {
    const SHOWN: usize = 6;
    let names: Vec<_> = names.take(SHOWN).collect();
    let listed = names.join(if names.iter().any(|name| name.contains(',')) { "; " } else { ", " });
    match all - names.len() {
        0 => listed,
        more => format!("{listed} and {} more", count(more)),
    }
}

/// The [`printable`] text, cut to at most this many characters.
pub(crate) fn clipped(text: &str, most: usize) -> String {
    let mut starts = text.char_indices().map(|(start, _)| start).skip(most - 1);
    match (starts.next(), starts.next()) {
        (Some(last), Some(_)) => format!("{}…", printable(&text[..last])),
        _ => printable(text).into_owned(),
    }
}
