//! A table ten times as large, and memory over a series of snapshots.

use std::thread::sleep;
use std::time::Duration;

use crate::Bench;
use crate::load::{self, UNIFORM};
use crate::report::{Report, Target, median, row, whole};
use crate::server::{Kind, Server};

const GROWTH: u64 = 10;
const SWAPS: usize = 10;
/// The old table is freed after the acknowledgement, and nothing says when.
const SETTLE: Duration = Duration::from_millis(300);

pub(super) fn run(bench: &Bench, report: &mut Report) {
    compare_sizes(bench, report);

    let mut carom = Server::start(bench, Kind::Carom, bench.options.links, &[]);
    let mut megabytes = Vec::new();
    for swap in 0..=SWAPS {
        if swap > 0 {
            carom.replace_table();
        }
        sleep(SETTLE);
        megabytes.push(carom.resident_bytes() / 1e6);
    }
    let head = row(
        "Snapshots swapped in",
        (0..=SWAPS).map(|swap| swap.to_string()),
    );
    report.table(
        &head.iter().map(String::as_str).collect::<Vec<_>>(),
        [row("Resident, MB", megabytes.iter().copied().map(whole))],
    );
    let what = format!("Memory after {SWAPS} swaps ÷ before");
    report.judge(what, megabytes[SWAPS] / megabytes[0], Target::AtMost(1.05));
}

fn compare_sizes(bench: &Bench, report: &mut Report) {
    let (small, seconds) = (bench.options.links, bench.options.seconds);
    let sizes = [small, small * GROWTH];
    let turns = bench.interleave(&sizes, |&count, seed| {
        let mut carom = Server::start(bench, Kind::Carom, count, &[]);
        carom.links = bench.csv(small);
        let megabytes = carom.resident_bytes() / 1e6;
        [
            megabytes,
            carom.start_seconds,
            load::cpu(&carom, UNIFORM, seconds, seed),
        ]
    });
    let figures = [
        ("Memory", "MB", 11.0),
        ("Load time", "seconds", 11.0),
        ("CPU a redirect", "µs", 1.25),
    ];
    let [small, large] = sizes.map(|count| format!("{} links", whole(count as f64)));
    let mut rows = Vec::new();
    for (index, (name, unit, most)) in figures.into_iter().enumerate() {
        let values = turns
            .each_ref()
            .map(|turns| median(turns.iter().map(|turn| turn[index])));
        rows.push(row(
            format!("{name}, {unit}"),
            values.map(|value| format!("{value:.2}")),
        ));
        report.judge(
            format!("{name}: {large} ÷ {small}"),
            values[1] / values[0],
            Target::AtMost(most),
        );
    }
    report.paragraph(format!("{}.", bench.sizes(seconds)));
    report.table(&["", &small, &large], rows);
}
