//! Whether a process keeps growing. Bursts do not count: it compares the least that the process used
//! in the second quarter of its life with the least in the last.

use crate::history::Usage;

const SAMPLES_MIN: usize = 20;
const GROWTH_KIB_MAX: u64 = 16 << 10;
/// Pools grow under a stall and stay so: a proxy's to 72 connections, and an origin's to 37.
const GROWTH_DESCRIPTORS_MAX: u64 = 80;

/// `samples` are of one process, in order.
pub(super) fn find(samples: &[Usage]) -> Option<String> {
    if samples.len() < SAMPLES_MIN {
        return None;
    }
    let quarter = samples.len() / 4;
    let growth = |unit: &str, most: u64, of: fn(&Usage) -> u64| {
        let [early, late] = [&samples[quarter..2 * quarter], &samples[3 * quarter..]]
            .map(|part| part.iter().map(of).min().unwrap());
        let name = &samples[0].name;
        (late > early + most).then(|| format!("{name} grew from {early} to {late} {unit}"))
    };
    growth("KiB", GROWTH_KIB_MAX, |it| it.kib)
        .or_else(|| growth("descriptors", GROWTH_DESCRIPTORS_MAX, |it| it.descriptors))
}
