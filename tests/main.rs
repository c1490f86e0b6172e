//! One test binary that drives the real program and real Postgres. See `harness` for the tools.

mod harness;
