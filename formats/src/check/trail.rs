//! Where a visitor ends up: follows a redirect for as long as it leads back to the same links.

use carom_link::{LinkRef, Quoted, RequestBuffer, URL_MAX, split_url};

use super::reach::Url;
use super::{Finding, Kind, Site};

/// Where browsers give up, by the Fetch Standard.
const REDIRECTS_MAX: usize = 20;

/// A loop or a chain that starts at `link`, which answers `url`.
pub(super) fn follow(site: &Site, link: LinkRef<'_>, mut url: Url) -> Option<Finding> {
    // Most links lead elsewhere, which shows without a lookup.
    own_request(site, &url, link.target())?;
    let (mut visited, mut lines, mut end) = (Vec::new(), Vec::new(), Vec::new());
    while let Some((found, Some(location))) = url.answer(site) {
        let next = own_request(site, &url, &location);
        lines.push(site.line(found.link.key()));
        visited.push(url);
        end = location;
        // A target that repeats a capture multiplies the URL's length at each redirect.
        let outgrows = lines.len() > 1 && next.is_some() && end.len() > URL_MAX;
        let returns = next.as_ref().is_some_and(|next| visited.contains(next));
        if lines.len() > REDIRECTS_MAX || outgrows || returns {
            let (message, remedy) = match lines.iter().all(|&line| line == lines[0]) {
                true => (
                    "redirects to a URL that it matches again, in a loop".to_owned(),
                    "change its target, or remove it; links match with or without a trailing slash",
                ),
                false if outgrows => (
                    format!(
                        "redirects until its URL is over {URL_MAX} bytes, which a proxy refuses ({})",
                        listed(&lines)
                    ),
                    "change the target of one of them",
                ),
                false if lines.len() > REDIRECTS_MAX => (
                    format!(
                        "redirects more than {REDIRECTS_MAX} times, where browsers give up ({})",
                        listed(&lines)
                    ),
                    "point it at its final target",
                ),
                false => (
                    format!("redirects in a loop ({})", listed(&lines)),
                    "change the target of one of them",
                ),
            };
            return Some(site.finding(link, Kind::Loop, &message, remedy));
        }
        let Some(next) = next else { break };
        url = next;
    }
    (lines.len() > 1).then(|| {
        let message = format!("takes {} redirects ({})", lines.len(), listed(&lines));
        let remedy = match link.key().is_pattern() {
            true => "point it straight at where the last of them leads".to_owned(),
            false => format!(
                "point it straight at {}",
                Quoted::from(&*String::from_utf8_lossy(&end))
            ),
        };
        site.finding(link, Kind::Chain, &message, &remedy)
    })
}

/// The request that follows a `Location`, if these links get it.
fn own_request(site: &Site, from: &Url, location: &[u8]) -> Option<Url> {
    let (authority, path, query) = split_url(location)?;
    let mut buffer = RequestBuffer::default();
    let request = buffer.request(authority.unwrap_or(&from.host), b"/", b"")?;
    // Another port is another server. A target never spells out its scheme's own.
    let is_own = authority.is_none_or(|authority| {
        authority == request.host()
            && (site.hosts.contains(authority)
                || request
                    .wildcard_suffixes()
                    .any(|suffix| site.hosts.contains(&[b"*", suffix].concat())))
    });
    is_own.then(|| Url {
        host: request.host().to_vec(),
        path: path.to_vec(),
        query: query.to_vec(),
    })
}

fn listed(lines: &[u64]) -> String {
    let lines: Vec<_> = lines.iter().map(u64::to_string).collect();
    format!("lines {}", lines.join(", "))
}
