//! Rows in aligned columns.

use super::text::{BOLD, paint, width};

/// The cells are safe to print already.
pub fn table<const N: usize>(heading: [&str; N], rows: impl IntoIterator<Item = [String; N]>) -> String {
    let rows: Vec<_> = [heading.map(|title| paint(BOLD, title))].into_iter().chain(rows).collect();
    let widths: [_; N] = std::array::from_fn(|column| rows.iter().map(|row| width(&row[column])).max().unwrap_or(0));
    let pad = |(cell, room): (&String, usize)| format!("{cell}{}", " ".repeat(room - width(cell) + 2));
    let line = |row: &[String; N]| row.iter().zip(widths).map(pad).collect::<String>().trim_end().to_owned();
    rows.iter().map(line).collect::<Vec<_>>().join("\n")
}
