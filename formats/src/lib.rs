//! Internal to carom: reads link files.
