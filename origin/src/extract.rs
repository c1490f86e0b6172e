//! Reads the parts of a request, and refuses a bad one with a [`Problem`].

use std::time::Duration;

use axum::body::Bytes;
use axum::extract::{FromRequest, FromRequestParts, Request};
use axum::http::request::Parts;
use axum::http::{StatusCode, header};
use carom_link::Quoted;
use serde::de::{self, DeserializeOwned};
use serde::{Deserialize, Deserializer};

use crate::problem::Problem;

/// A longer `wait` is shortened to this.
const WAIT_MAX: Duration = Duration::from_secs(60);
const BODY_DEADLINE: Duration = Duration::from_secs(30);

pub(crate) struct Query<T>(pub(crate) T);

impl<T: DeserializeOwned, S: Sync> FromRequestParts<S> for Query<T> {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, Problem> {
        axum::extract::Query::try_from_uri(&parts.uri)
            .map(|query| Self(query.0))
            .map_err(|rejection| Problem::bad_request(rejection.body_text()))
    }
}

/// A JSON body of at most `MAX` bytes, whatever its `Content-Type`: `curl -d` sends the wrong one.
pub(crate) struct Body<T, const MAX: usize>(pub(crate) T);

impl<T: DeserializeOwned, S: Send + Sync, const MAX: usize> FromRequest<S> for Body<T, MAX> {
    type Rejection = Problem;

    async fn from_request(mut request: Request, state: &S) -> Result<Self, Problem> {
        axum::extract::DefaultBodyLimit::max(MAX).apply(&mut request);
        let bytes = tokio::time::timeout(BODY_DEADLINE, Bytes::from_request(request, state))
            .await
            .map_err(|_| {
                Problem::new(
                    StatusCode::REQUEST_TIMEOUT,
                    "the body did not arrive in time",
                )
            })?
            .map_err(|rejection| match rejection.status() {
                status @ StatusCode::PAYLOAD_TOO_LARGE => {
                    Problem::new(status, format!("the body is over the limit of {MAX} bytes"))
                }
                _ => Problem::bad_request(rejection.body_text()),
            })?;
        serde_json::from_slice(&bytes)
            .map(Self)
            .map_err(|error| match error.is_data() {
                true => Problem::refused(error),
                false => Problem::bad_request(format!("the body is not JSON: {error}")),
            })
    }
}

/// `wait=250ms`, `wait=5s` or `wait=5`.
#[derive(Clone, Copy, Default)]
pub(crate) struct Wait(pub(crate) Duration);

impl<'de> Deserialize<'de> for Wait {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let text = String::deserialize(deserializer)?;
        let duration = match text.parse() {
            Ok(seconds) => Duration::try_from_secs_f64(seconds).ok(),
            Err(_) => humantime::parse_duration(&text).ok(),
        };
        duration
            .map(|duration| Self(duration.min(WAIT_MAX)))
            .ok_or_else(|| {
                let text = Quoted::from(text.as_str());
                de::Error::custom(format!("{text} is not a duration such as 5s or 250ms"))
            })
    }
}

pub(crate) fn bearer(parts: &Parts) -> Option<&str> {
    let value = parts.headers.get(header::AUTHORIZATION)?.to_str().ok()?;
    let (scheme, secret) = value.split_once(' ')?;
    scheme.eq_ignore_ascii_case("bearer").then(|| secret.trim())
}

/// An empty parameter counts as absent.
pub(crate) fn given(parameter: &Option<String>) -> Option<&str> {
    parameter.as_deref().filter(|text| !text.is_empty())
}

/// The id at which an earlier page ended.
pub(crate) fn cursor(parameter: &Option<String>) -> Result<Option<i64>, Problem> {
    (given(parameter).map(str::parse).transpose())
        .map_err(|_| Problem::bad_request("cursor is not the next_cursor of an earlier page"))
}
