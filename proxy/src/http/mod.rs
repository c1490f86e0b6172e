//! HTTP/1.1 as visitors speak it: request heads in, responses out.

mod head;
mod render;

pub(crate) use head::{After, HEAD_MAX, Head, Method, Parsed, field_room, field_values, parse};
pub(crate) use render::{Failure, Page, Renderer};
