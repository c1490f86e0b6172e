//! From what a person typed, a code or a whole short URL, to the link that it means.

use std::fmt;

use anyhow::bail;
use carom_link::Quoted;
use clap::builder::NonEmptyStringValueParser;
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use reqwest::{Method, RequestBuilder, StatusCode};
use serde::{Deserialize, Serialize};
use tokio::sync::OnceCell;
use url::Url;

use crate::api::{Api, Refusal};

#[derive(clap::Args)]
pub(super) struct OneLink {
    /// A code, or a whole short URL
    #[arg(value_parser = NonEmptyStringValueParser::new())]
    link: String,
    #[command(flatten)]
    qualifiers: Qualifiers,
}

/// The rest of a link's identity.
#[derive(Clone, clap::Args, Serialize, Deserialize)]
#[group(skip)]
pub(super) struct Qualifiers {
    /// The link's host, if it has one
    #[arg(long, help_heading = "Which link")]
    host: Option<String>,
    /// The link's if_query, if it has one
    #[arg(long, value_name = "QUERY", help_heading = "Which link")]
    if_query: Option<String>,
    /// The code is a pattern
    #[arg(long, help_heading = "Which link")]
    pattern: bool,
}

/// It can be read from a link in an answer, and sent as a takedown's body or an audit's query.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Identity {
    #[serde(alias = "short_code")]
    pub(super) code: String,
    #[serde(flatten)]
    pub(super) qualifiers: Qualifiers,
}

pub(super) struct Names<'a> {
    api: &'a Api,
    qualifiers: &'a Qualifiers,
    /// How a message starts when there is no such link.
    lack: &'static str,
    domains: OnceCell<ShortDomains>,
}

#[derive(Deserialize)]
struct ShortDomains {
    domains: Vec<String>,
}

/// A name that means no link.
#[derive(Debug)]
pub(super) struct Unknown(String);

impl fmt::Display for Unknown {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for Unknown {}

impl OneLink {
    pub(super) async fn find<T>(
        &self,
        api: &Api,
        attempt: impl AsyncFn(&Identity) -> anyhow::Result<T>,
    ) -> anyhow::Result<T> {
        Names::new(api, &self.qualifiers)
            .find(&self.link, attempt)
            .await
    }
}

impl Identity {
    /// `below` is the rest of the route, such as `/qr`.
    pub(super) fn request(&self, api: &Api, method: Method, below: &str) -> RequestBuilder {
        // A segment of dots alone would lead to another route.
        let slash = if matches!(self.code.as_str(), "." | "..") {
            "%2F"
        } else {
            ""
        };
        let code = utf8_percent_encode(&self.code, NON_ALPHANUMERIC);
        api.request(method, &format!("/v1/urls/{slash}{code}{below}"))
            .query(&self.qualifiers)
    }
}

impl<'a> Names<'a> {
    /// For routes that see only the caller's own links, as all but an administrator's takedowns do.
    pub(super) fn new(api: &'a Api, qualifiers: &'a Qualifiers) -> Self {
        Self {
            api,
            qualifiers,
            lack: "this account has no link",
            domains: OnceCell::new(),
        }
    }

    pub(super) fn of_any_account(mut self) -> Self {
        self.lack = "there is no link";
        self
    }

    /// What `attempt` gives for the first meaning of `text` that is not a 404.
    pub(super) async fn find<T>(
        &self,
        text: &str,
        attempt: impl AsyncFn(&Identity) -> anyhow::Result<T>,
    ) -> anyhow::Result<T> {
        let (meanings, advice) = self.meanings(text).await?;
        for identity in &meanings {
            match attempt(identity).await {
                Err(error)
                    if error.downcast_ref().is_some_and(|refusal: &Refusal| {
                        refusal.status == StatusCode::NOT_FOUND
                    }) => {}
                result => return result,
            }
        }
        bail!(Unknown(format!(
            "{} {}{advice}",
            self.lack,
            Quoted::from(text)
        )))
    }

    /// The links that `text` can mean, the closest first, and advice for when none exists.
    pub(super) async fn meanings(
        &self,
        text: &str,
    ) -> anyhow::Result<(Vec<Identity>, &'static str)> {
        let given = self.qualifiers;
        let Some(url) = self.as_url(text).await? else {
            let identity = Identity {
                code: text.into(),
                qualifiers: given.clone(),
            };
            return Ok((
                vec![identity],
                "; one with a host needs its whole short URL, or --host",
            ));
        };
        let query = url.query().filter(|query| !query.is_empty());
        let on = |host| Identity {
            code: carom_origin::code_of_path(url.path()).into(),
            qualifiers: Qualifiers {
                host,
                if_query: given.if_query.clone().or(query.map(Into::into)),
                pattern: given.pattern,
            },
        };
        let mut meanings = vec![on(given.host.clone().or(Some(host(&url).into())))];
        // Any other site's URL, such as a target pasted by mistake, must not mean our link of the same path.
        if !self.is_short_domain(&url).await? {
            return Ok((meanings, ", and its host is not a short domain"));
        }
        meanings.extend(given.host.is_none().then(|| on(None)));
        Ok((
            meanings,
            query.map_or(
                "",
                |_| "; leave out the query, unless it is the link's if_query",
            ),
        ))
    }

    /// Without a scheme, `docs/start` is a code, and `s.example/start` is a URL if that is a short domain.
    async fn as_url(&self, text: &str) -> anyhow::Result<Option<Url>> {
        match text.split_once('/') {
            Some((scheme, _))
                if ["http:", "https:"]
                    .iter()
                    .any(|each| scheme.eq_ignore_ascii_case(each)) =>
            {
                Url::parse(text).map(Some).map_err(|cause| {
                    Unknown(format!("{} is not a URL: {cause}", Quoted::from(text))).into()
                })
            }
            None | Some(("", _)) => Ok(None),
            Some(_) => match Url::parse(&format!("http://{text}")) {
                Ok(url) if self.is_short_domain(&url).await? => Ok(Some(url)),
                _ => Ok(None),
            },
        }
    }

    async fn is_short_domain(&self, url: &Url) -> anyhow::Result<bool> {
        let ask = || self.api.json(self.api.request(Method::GET, "/v1/domains"));
        let short: &ShortDomains = self.domains.get_or_try_init(ask).await?;
        Ok(short.domains.iter().any(|domain| domain == host(url)))
    }
}

fn host(url: &Url) -> &str {
    url.host_str().unwrap_or_default().trim_end_matches('.')
}
