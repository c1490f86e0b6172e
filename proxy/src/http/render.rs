//! Writes responses.
//!
//! A response is a start, which depends only on the link and so can be copied, and an end, which holds
//! the date and what becomes of the connection.

use std::time::{Duration, SystemTime};

use carom_link::{LinkRef, Status, Timestamp};

use super::{After, Method};

/// Every answer that is not a redirect.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Failure {
    BadRequest,
    NotFound,
    MethodNotAllowed,
    Gone,
    UrlTooLong,
    HeadTooLarge,
    Unavailable,
}

pub(crate) struct Renderer {
    date_line: String,
    date: Timestamp,
    /// The start and the body for each of [`Failure::ALL`].
    failures: [(String, String); Failure::ALL.len()],
}

impl Failure {
    const ALL: [Self; 7] = [
        Self::BadRequest,
        Self::NotFound,
        Self::MethodNotAllowed,
        Self::Gone,
        Self::UrlTooLong,
        Self::HeadTooLarge,
        Self::Unavailable,
    ];

    fn describe(self) -> (u16, &'static str, &'static str) {
        match self {
            Self::BadRequest => (400, "Bad Request", "The request is not valid HTTP/1.1."),
            Self::NotFound => (
                404,
                "Not Found",
                "There is no link at this address. Check it for typing mistakes.",
            ),
            Self::MethodNotAllowed => (
                405,
                "Method Not Allowed",
                "This address answers only GET and HEAD.",
            ),
            Self::Gone => (410, "Gone", "This link has been removed."),
            Self::UrlTooLong => (414, "URI Too Long", "The address is too long."),
            Self::HeadTooLarge => (
                431,
                "Request Header Fields Too Large",
                "The request's headers are too large. Clearing this site's cookies may help.",
            ),
            Self::Unavailable => (
                503,
                "Service Unavailable",
                "This link cannot be looked up right now. Try again in a moment.",
            ),
        }
    }

    fn render(self) -> (String, String) {
        let (code, title, advice) = self.describe();
        let body = format!(include_str!("failure.html"), title = title, advice = advice);
        let particular = match self {
            Self::MethodNotAllowed => "Allow: GET, HEAD\r\n",
            Self::Unavailable => "Retry-After: 1\r\n",
            _ => "",
        };
        let start = format!(
            "HTTP/1.1 {code} {title}\r\n{particular}Cache-Control: no-store\r\n\
             Content-Type: text/html; charset=utf-8\r\nContent-Length: {}\r\n",
            body.len()
        );
        (start, body)
    }
}

impl Renderer {
    pub(crate) fn new() -> Self {
        Self {
            date_line: String::with_capacity(64),
            date: Timestamp::MAX,
            failures: Failure::ALL.map(Failure::render),
        }
    }

    #[inline]
    pub(crate) fn start_redirect(
        &self,
        link: &LinkRef<'_>,
        query: &[u8],
        now: Timestamp,
        out: &mut Vec<u8>,
    ) {
        out.extend_from_slice(match link.options().status {
            Status::MovedPermanently => b"HTTP/1.1 301 Moved Permanently\r\nLocation: ",
            Status::Found => b"HTTP/1.1 302 Found\r\nLocation: ",
            Status::SeeOther => b"HTTP/1.1 303 See Other\r\nLocation: ",
            Status::TemporaryRedirect => b"HTTP/1.1 307 Temporary Redirect\r\nLocation: ",
            Status::PermanentRedirect => b"HTTP/1.1 308 Permanent Redirect\r\nLocation: ",
            Status::Gone => unreachable!("a link that is gone has no redirect for a verdict"),
        });
        link.write_location(query, out);
        out.extend_from_slice(b"\r\nCache-Control: ");
        link.write_cache_control(now, out);
        out.extend_from_slice(b"\r\nContent-Length: 0\r\n");
    }

    #[inline]
    pub(crate) fn end(&mut self, after: After, now: Timestamp, out: &mut Vec<u8>) {
        if now != self.date {
            self.set_date(now);
        }
        out.extend_from_slice(self.date_line.as_bytes());
        match after {
            After::KeepAlive => out.extend_from_slice(b"\r\n"),
            After::SayKeepAlive => out.extend_from_slice(b"Connection: keep-alive\r\n\r\n"),
            After::Close | After::Linger => out.extend_from_slice(b"Connection: close\r\n\r\n"),
        }
    }

    /// A whole response.
    pub(crate) fn failure(
        &mut self,
        failure: Failure,
        method: Method,
        after: After,
        now: Timestamp,
        out: &mut Vec<u8>,
    ) {
        out.extend_from_slice(self.failures[failure as usize].0.as_bytes());
        self.end(after, now, out);
        if method != Method::Head {
            out.extend_from_slice(self.failures[failure as usize].1.as_bytes());
        }
    }

    #[cold]
    fn set_date(&mut self, now: Timestamp) {
        use std::fmt::Write;
        let date = httpdate::HttpDate::from(SystemTime::UNIX_EPOCH + Duration::from_secs(now));
        self.date = now;
        self.date_line.clear();
        write!(self.date_line, "Date: {date}\r\n").expect("a String takes every write");
    }
}
