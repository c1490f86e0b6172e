//! Internal to carom: the immutable table of links.
