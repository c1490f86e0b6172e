//! A lookup at an origin that offers `GET /v1/feed/link`.

use carom_link::wire;
use reqwest::{RequestBuilder, StatusCode};

use super::client::Heard;
use super::desk::{Lookup, LookupError, Reply};

pub(super) fn request(get: RequestBuilder, lookup: &Lookup, token: Option<&str>) -> RequestBuilder {
    let mut request = get.query(&[
        ("host", &*lookup.host),
        ("path", &lookup.path),
        ("query", &lookup.query),
    ]);
    if lookup.trims_punctuation {
        request = request.query(&[("trim", "true")]);
    }
    if let Some(position) = &lookup.position {
        request = request.query(&[
            ("epoch", &position.epoch),
            ("seq", &position.seq.to_string()),
        ]);
        request = request.query(&[("mark", &position.mark)]);
    }
    match token {
        Some(token) => request.bearer_auth(token),
        None => request,
    }
}

pub(super) fn reply(heard: Heard) -> Result<Reply, LookupError> {
    let answered = || format!("it answered {}", heard.status);
    let link = match heard.status {
        StatusCode::OK => wire::parse_line(&heard.body)
            .map(Some)
            .map_err(|cause| LookupError::NotAsked(format!("the answer is not a link: {cause}"))),
        StatusCode::NOT_FOUND => Ok(None),
        StatusCode::BAD_REQUEST
        | StatusCode::URI_TOO_LONG
        | StatusCode::REQUEST_HEADER_FIELDS_TOO_LARGE => Err(LookupError::NotAsked(answered())),
        StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN => Err(LookupError::Origin(
            answered() + "; give the proxy and the origin the same --token",
        )),
        // The origin still has other links, so this must not open the breaker.
        StatusCode::SERVICE_UNAVAILABLE if heard.headers.contains_key(wire::UNDECIDED) => {
            Err(LookupError::NotAsked("its primary database is down".into()))
        }
        _ => Err(LookupError::Origin(answered())),
    };
    Ok(Reply {
        link: link?,
        vary: heard.vary().unwrap_or_default(),
        ..Reply::default()
    })
}
