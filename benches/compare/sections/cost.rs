//! CPU a redirect, memory and start time, beside the peers and the floor.

use crate::load::{self, PER_CLICK, PIPELINED, Shape, UNIFORM, ZIPF};
use crate::report::{Report, Target, median, row, spread, whole};
use crate::server::{Kind, RIVALS, Server};
use crate::{Bench, links};

/// Each with the lead wanted over the faster peer, and the most that it may cost in floors.
const ROWS: [(Shape, f64, Option<f64>); 4] = [
    (ZIPF, 1.4, Some(1.15)),
    (UNIFORM, 1.4, Some(1.15)),
    (PIPELINED, 8.0, None),
    (PER_CLICK, 1.4, None),
];
const START_LEAD: f64 = 2.0;
const BYTES_BEYOND_TARGET: f64 = 32.0;
const EMPTY_MEGABYTES: f64 = 10.0;

/// One life of one server.
struct Turn {
    start_seconds: f64,
    resident_bytes: f64,
    cpu: [Option<f64>; ROWS.len()],
}

pub(super) fn run(bench: &Bench, report: &mut Report) {
    let (count, seconds) = (bench.options.links, bench.options.seconds);
    let kinds = [Kind::Carom, Kind::Nginx, Kind::Haproxy, Kind::Floor];
    let turns = bench.interleave(&kinds, |&kind, seed| {
        let server = Server::start(bench, kind, count, &[]);
        Turn {
            start_seconds: server.start_seconds,
            resident_bytes: server.resident_bytes(),
            cpu: ROWS.map(|(shape, _, floors)| {
                (kind != Kind::Floor || floors.is_some())
                    .then(|| load::cpu(&server, shape, seconds, seed))
            }),
        }
    });
    let target_bytes = links::target_bytes(count);
    report.paragraph(format!(
        "{}, with targets of {target_bytes:.0} bytes on average. {}, {}.",
        bench.sizes(seconds),
        Kind::Nginx.version(),
        Kind::Haproxy.version(),
    ));
    report_cpu(report, &turns, &kinds.map(Kind::name));

    let empty = RIVALS.map(|kind| Server::start(bench, kind, 1, &[]).resident_bytes());
    let over_rivals =
        |figure: fn(&Turn) -> f64| [0, 1, 2].map(|rival| median(turns[rival].iter().map(figure)));
    let (full, start) = (
        over_rivals(|turn| turn.resident_bytes),
        over_rivals(|turn| turn.start_seconds),
    );
    let a_link = [0, 1, 2].map(|rival| (full[rival] - empty[rival]) / count as f64);
    report.table(
        &[&[""], &RIVALS.map(Kind::name)[..]].concat(),
        [
            row("Bytes a link", a_link.map(whole)),
            row(
                "An empty process, MB",
                empty.map(|bytes| format!("{:.1}", bytes / 1e6)),
            ),
            row(
                "Start, seconds",
                start.map(|seconds| format!("{seconds:.2}")),
            ),
        ],
    );
    let what = format!("Bytes a link ÷ (the target's + {BYTES_BEYOND_TARGET})");
    report.judge(
        what,
        a_link[0] / (target_bytes + BYTES_BEYOND_TARGET),
        Target::AtMost(1.0),
    );
    let what = format!("An empty process ÷ {EMPTY_MEGABYTES} MB");
    report.judge(what, empty[0] / 1e6 / EMPTY_MEGABYTES, Target::AtMost(1.0));
    let lead = start[1].min(start[2]) / start[0];
    report.judge(
        "Start: the faster peer ÷ carom",
        lead,
        Target::AtLeast(START_LEAD),
    );
}

fn report_cpu(report: &mut Report, turns: &[Vec<Turn>; 4], names: &[&str]) {
    let mut rows = Vec::new();
    for (index, ((name, _), lead, floors)) in ROWS.into_iter().enumerate() {
        let costs: [Vec<f64>; 4] = turns
            .each_ref()
            .map(|turns| turns.iter().filter_map(|turn| turn.cpu[index]).collect());
        let cell = |costs: Vec<f64>| match costs.is_empty() {
            true => String::new(),
            false => spread(costs),
        };
        rows.push(row(name, costs.clone().map(cell)));
        let [carom, nginx, haproxy, floor] = costs;
        let (carom, peer) = (median(carom), median(nginx).min(median(haproxy)));
        report.judge(
            format!("{name}: the faster peer ÷ carom"),
            peer / carom,
            Target::AtLeast(lead),
        );
        if let Some(most) = floors {
            report.judge(
                format!("{name}: carom ÷ the floor"),
                carom / median(floor),
                Target::AtMost(most),
            );
        }
    }
    report.table(&[&["CPU a redirect, µs"], names].concat(), rows);
}
