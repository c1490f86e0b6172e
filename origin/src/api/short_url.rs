//! The address at which visitors reach the proxies.

use std::str::FromStr;

use carom_link::{Fields, Quoted, Target};
use url::Url;

use crate::problem::Problem;

/// A scheme, a host and perhaps a port.
#[derive(Debug, Clone)]
pub struct ShortUrl(Url);

impl FromStr for ShortUrl {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        Url::parse(text)
            .ok()
            .filter(|url| matches!(url.scheme(), "http" | "https"))
            .filter(|url| url.as_str() == format!("{}/", url.origin().ascii_serialization()))
            .map(Self)
            .ok_or("it must be an http or https URL with no path, such as https://s.example")
    }
}

impl ShortUrl {
    /// A URL that the link answers. Under a wildcard host it is the usual one, for want of a name.
    pub(super) fn of(&self, link: &Fields<'_>) -> String {
        let host = link.host.as_deref().filter(|host| !host.starts_with('*'));
        let mut url = format!(
            "{}://{}",
            self.0.scheme(),
            host.or(self.0.host_str()).unwrap_or_default()
        );
        url.extend(self.0.port().map(|port| format!(":{port}")));
        url.extend(link.path.as_deref().or(link.pattern.as_deref()));
        url.extend(link.if_query.as_ref().map(|query| format!("?{query}")));
        url
    }

    /// A target that leads back to the shortener makes a loop, or hides where a link goes.
    pub(super) fn refuse_own(&self, target: &Target) -> Result<(), Problem> {
        let quoted = Quoted::from(target.as_str());
        let url = Url::parse(target.as_str()).map_err(|_| {
            Problem::refused(format!(
                "long_url {quoted} is a path on the shortener's own host; give a whole http or https URL"
            ))
        })?;
        // The two default ports count as one, since a site answers on both.
        let same_port = url.port() == self.0.port()
            || url.port_or_known_default() == self.0.port_or_known_default();
        match name(&url) == name(&self.0) && same_port {
            true => Err(Problem::refused(format!(
                "long_url {quoted} is on the shortener's own host"
            ))),
            false => Ok(()),
        }
    }
}

fn name(url: &Url) -> Option<&str> {
    url.host_str().map(|host| host.trim_end_matches('.'))
}
