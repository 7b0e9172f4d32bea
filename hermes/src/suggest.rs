//! Helps error messages say what the writer probably meant.

/// Comparing costs the product of two lengths, and no real name is longer than this.
const LONGEST_COMPARED: usize = 128;
const MOST_LISTED: usize = 20;

/// The candidate most like `name`.
pub(crate) fn nearest<'a>(name: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let name = name[..name.floor_char_boundary(LONGEST_COMPARED)].to_lowercase();
    candidates.into_iter().min_by_key(|candidate| (strsim::osa_distance(&name, &candidate.to_lowercase()), *candidate))
}

/// Names in backquotes, separated by commas. A long list ends in a count.
pub(crate) fn list(names: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    let mut names = names.into_iter();
    let shown: Vec<_> = names.by_ref().take(MOST_LISTED).map(|name| format!("`{}`", name.as_ref())).collect();
    match (shown.len(), names.count()) {
        (0, _) => "none".into(),
        (_, 0) => shown.join(", "),
        (_, more) => format!("{} and {more} more", shown.join(", ")),
    }
}
