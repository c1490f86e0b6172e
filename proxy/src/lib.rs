//! Internal to carom: the thread-per-core redirect server.
