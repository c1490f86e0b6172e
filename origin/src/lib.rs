//! Internal to carom: the URL shortener on Postgres.
