//! Who is visiting a private link. A key or a JWT is given once, and a signed cookie stands for it.

use aws_lc_rs::hmac;
use axum::http::{StatusCode, header};
use base64::prelude::{BASE64_URL_SAFE_NO_PAD as BASE64, Engine};
use carom_link::{Quoted, Timestamp};
use serde::{Deserialize, Serialize};

use super::page::{Ask, Page};
use super::visit::Visit;
use crate::accounts::{Caller, Scope};
use crate::problem::Problem;
use crate::row;
use crate::server::Origin;

const LIFETIME_SECONDS: u64 = 3600;

/// What the cookie holds. It opens nothing but pages.
#[derive(Serialize, Deserialize)]
struct Visitor {
    account: String,
    key_id: Option<i64>,
    until: Timestamp,
}

/// Passes a visitor whom `is_viewer` accepts. One who has just sent the form is led back to the page
/// with a cookie, so that reloading does not send the key again.
pub(super) async fn check(
    origin: &Origin,
    visit: &Visit,
    is_viewer: impl Fn(&str) -> bool,
    ask: impl Fn(Ask) -> Page,
) -> Result<(), Page> {
    let refuse = |problem: Problem| match problem.status == StatusCode::SERVICE_UNAVAILABLE {
        true => problem.into(),
        false => ask(Ask::SignIn(Some(problem))),
    };
    let visitor = match visit.credential.as_ref().or(visit.bearer.as_ref()) {
        Some(credential) => Visitor::identify(origin, credential)
            .await
            .map_err(refuse)?,
        None => {
            (Visitor::remembered(origin, visit).await?).ok_or_else(|| ask(Ask::SignIn(None)))?
        }
    };
    if !is_viewer(&visitor.account) {
        let account = Quoted::from(visitor.account.as_str());
        let detail = format!("this link is not shared with the account {account}");
        return Err(refuse(Problem::forbidden(detail)));
    }
    match visit.uri.path_and_query() {
        Some(here) if visit.credential.is_some() => Err(Page::Onward {
            location: here.as_str().into(),
            cookie: Some(visitor.cookie(origin)),
        }),
        _ => Ok(()),
    }
}

impl Visitor {
    async fn identify(origin: &Origin, credential: &str) -> Result<Self, Problem> {
        let caller = Caller::identify(origin, credential).await?;
        caller.may(Scope::Read)?;
        let latest = row::now() + LIFETIME_SECONDS;
        Ok(Self {
            account: caller.name,
            key_id: caller.key_id,
            until: caller.expires_at.map_or(latest, |end| end.min(latest)),
        })
    }

    async fn remembered(origin: &Origin, visit: &Visit) -> Result<Option<Self>, Problem> {
        let (name, _) = cookie_kind(origin);
        let visitor = (visit.headers.get_all(header::COOKIE).iter())
            .flat_map(|line| line.as_bytes().split(|&byte| byte == b';'))
            .filter_map(|pair| {
                str::from_utf8(pair)
                    .ok()?
                    .trim()
                    .strip_prefix(name)?
                    .strip_prefix('=')
            })
            .filter_map(|value| Self::unsealed(&origin.pages.cookie_key, value))
            .find(|visitor| row::now() < visitor.until);
        let Some(key_id) = visitor.as_ref().and_then(|visitor| visitor.key_id) else {
            return Ok(visitor);
        };
        let sql = "SELECT 1 FROM api_keys WHERE id = $1 AND revoked_at IS NULL";
        let key = origin.pages.connections.optional(sql, &[&key_id]).await?;
        Ok(key.and(visitor))
    }

    /// With no `Max-Age`, so that closing the browser signs out.
    fn cookie(&self, origin: &Origin) -> String {
        let (name, secure) = cookie_kind(origin);
        let value = self.sealed(&origin.pages.cookie_key);
        format!("{name}={value}; Path=/; HttpOnly; SameSite=Lax{secure}")
    }

    fn sealed(&self, key: &hmac::Key) -> String {
        let content = BASE64.encode(row::to_json(self));
        let signature = BASE64.encode(hmac::sign(key, content.as_bytes()));
        format!("{content}.{signature}")
    }

    fn unsealed(key: &hmac::Key, value: &str) -> Option<Self> {
        let (content, signature) = value.split_once('.')?;
        hmac::verify(key, content.as_bytes(), &BASE64.decode(signature).ok()?).ok()?;
        serde_json::from_slice(&BASE64.decode(content).ok()?).ok()
    }
}

/// Its name and its last attribute. Over TLS, the prefix keeps a neighbouring domain from setting it.
fn cookie_kind(origin: &Origin) -> (&'static str, &'static str) {
    match origin.domains.pages.is_tls() {
        true => ("__Host-carom", "; Secure"),
        false => ("carom", ""),
    }
}
