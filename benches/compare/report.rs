//! Markdown for a section, and its place in the page. Text outside a section's markers is never touched.

use std::fmt::Write;
use std::fs;
use std::path::Path;

/// The bound that a figure is meant to keep.
#[derive(Clone, Copy)]
pub(crate) enum Target {
    AtLeast(f64),
    AtMost(f64),
}

#[derive(Default)]
pub(crate) struct Report {
    text: String,
    verdicts: Vec<Vec<String>>,
}

impl Report {
    pub(crate) fn paragraph(&mut self, text: impl AsRef<str>) {
        write!(self.text, "{}\n\n", text.as_ref()).unwrap();
    }

    pub(crate) fn table(&mut self, head: &[&str], rows: impl IntoIterator<Item = Vec<String>>) {
        let mut lines = vec![
            format!("| {} |", head.join(" | ")),
            format!("|---|{}", "--:|".repeat(head.len() - 1)),
        ];
        lines.extend(
            rows.into_iter()
                .map(|row| format!("| {} |", row.join(" | "))),
        );
        self.paragraph(lines.join("\n"));
    }

    /// Adds a row to the table of targets that ends the section.
    pub(crate) fn judge(&mut self, what: impl Into<String>, ratio: f64, target: Target) {
        let (bound, met) = match target {
            Target::AtLeast(least) => (format!("at least {least}×"), ratio >= least),
            Target::AtMost(most) => (format!("at most {most}×"), ratio <= most),
        };
        let verdict = if met { "met" } else { "**missed**" };
        self.verdicts.push(vec![
            what.into(),
            format!("{ratio:.2}×"),
            bound,
            verdict.into(),
        ]);
    }

    pub(crate) fn finish(mut self, footnote: &str) -> String {
        let verdicts = std::mem::take(&mut self.verdicts);
        if !verdicts.is_empty() {
            self.table(&["Ratio", "Result", "Target", ""], verdicts);
        }
        self.paragraph(format!("<sub>{footnote}</sub>"));
        self.text
    }
}

/// What stands before a section's text and after it, markers included.
pub(crate) fn surroundings(page: &Path, section: &str) -> (String, String) {
    let name = page.display();
    let text = fs::read_to_string(page).unwrap_or_else(|error| panic!("{name}: {error}"));
    let (begin, end) = (
        format!("<!-- begin {section} -->"),
        format!("<!-- end {section} -->"),
    );
    let parts = (text.split_once(&begin))
        .and_then(|(before, rest)| Some((before, rest.split_once(&end)?.1)));
    let (before, after) = parts.unwrap_or_else(|| panic!("{name} lacks {begin} and then {end}"));
    (format!("{before}{begin}\n\n"), end + after)
}

pub(crate) fn row(name: impl Into<String>, cells: impl IntoIterator<Item = String>) -> Vec<String> {
    std::iter::once(name.into()).chain(cells).collect()
}

/// Rounded, with thousands separated.
pub(crate) fn whole(number: f64) -> String {
    indicatif::HumanCount(number.round() as u64).to_string()
}

/// By nearest rank, so the result is always a value that was measured.
pub(crate) fn quantile(values: impl IntoIterator<Item = f64>, share: f64) -> f64 {
    let mut values: Vec<_> = values.into_iter().collect();
    values.sort_by(f64::total_cmp);
    values[((values.len() as f64 * share).ceil() as usize).max(1) - 1]
}

pub(crate) fn median(values: impl IntoIterator<Item = f64>) -> f64 {
    quantile(values, 0.5)
}

/// The median, then the lowest and the highest.
pub(crate) fn spread(values: impl IntoIterator<Item = f64>) -> String {
    let values: Vec<_> = values.into_iter().collect();
    let [low, middle, high] = [0.0, 0.5, 1.0].map(|share| quantile(values.clone(), share));
    format!("{middle:.2} ({low:.2}–{high:.2})")
}
