//! Internal to carom: gets links into proxies.
