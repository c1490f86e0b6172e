//! Lays the rows out for a terminal. A column that nobody can fill is left out.

use super::row::Row;

type Cell = fn(&Row) -> Option<String>;

const COLUMNS: [(&str, Cell); 10] = [
    ("PROXY", |row| Some(row.proxy.clone())),
    ("VERSION", |row| row.version.clone()),
    ("LINKS", |row| {
        let partial = if row.complete? { "" } else { " (partial)" };
        Some(format!("{}{partial}", row.links?))
    }),
    ("SOURCE", |row| {
        Some(row.standing.0.as_ref()?.source.clone())
    }),
    ("EPOCH", |row| Some(row.standing.0.as_ref()?.epoch.clone())),
    ("SEQ", |row| Some(row.standing.0.as_ref()?.seq.to_string())),
    ("LAG", |row| match row.lag_changes? {
        0 => Some("0".into()),
        changes => Some(format!("{changes} ({:.1} s)", row.lag_seconds?)),
    }),
    ("HITS", |row| Some(format!("{:.1}%", row.hit_rate? * 100.0))),
    ("LOADER", |row| row.loader.clone()),
    ("STATE", |row| {
        let state = match (&row.problem, row.ready, row.origin_failing) {
            (Some(problem), ..) => problem,
            (_, Some(false), _) => "not ready",
            (.., Some(true)) => "ok, but its origin is failing",
            _ => "ok",
        };
        Some(state.to_owned())
    }),
];

pub(super) fn render(rows: &[Row]) -> String {
    let mut lines = vec![String::new(); rows.len() + 1];
    for (title, cell) in COLUMNS {
        if rows.iter().all(|row| cell(row).is_none()) {
            continue;
        }
        let text = |row| cell(row).map_or("-".into(), |it| it.replace(char::is_control, " "));
        let column: Vec<_> = [title.into()]
            .into_iter()
            .chain(rows.iter().map(text))
            .collect();
        let width = column
            .iter()
            .map(|it| it.chars().count())
            .max()
            .unwrap_or(0);
        for (line, text) in lines.iter_mut().zip(column) {
            let padding = " ".repeat(width + 2 - text.chars().count());
            line.extend([text, padding]);
        }
    }
    lines
        .iter()
        .flat_map(|line| [line.trim_end(), "\n"])
        .collect()
}
