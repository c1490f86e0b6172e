//! A run's latencies as an HdrHistogram interval log, in nanoseconds.

use std::io::{self, Write};
use std::time::SystemTime;

use hdrhistogram::serialization::V2DeflateSerializer;
use hdrhistogram::serialization::interval_log::IntervalLogWriterBuilder;

use crate::Run;

impl Run {
    pub fn write_hdr_log(&self, out: &mut impl Write) -> io::Result<()> {
        let timeline = &self.timeline;
        let start = SystemTime::UNIX_EPOCH + timeline.start;
        let mut serializer = V2DeflateSerializer::new();
        let mut log = IntervalLogWriterBuilder::new()
            .add_comment(
                "carom loadtest: latency in nanoseconds; each interval's maximum in milliseconds",
            )
            .with_start_time(start)
            .with_base_time(start)
            .with_max_value_divisor(1e6)
            .begin_log_with(out, &mut serializer)?;
        for (slice, number) in timeline.slices.iter().zip(0..) {
            log.write_histogram(
                &slice.histogram(),
                timeline.interval * number,
                timeline.interval,
                None,
            )
            .map_err(io::Error::other)?;
        }
        Ok(())
    }
}
