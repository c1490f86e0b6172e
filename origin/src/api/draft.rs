//! The body of a create or an edit. Both are a merge patch, over nothing or over the stored link.

use carom_link::{Fields, Invalid, Link, Quoted, Time};
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use super::{ShortUrl, code};
use crate::problem::Problem;
use crate::row;

pub(super) type Patch = Map<String, Value>;

const FIELDS: &str = "long_url, custom_alias, ttl_seconds, expires_at, not_before, host, if_query, status, \
    ignore_case, forward_query, max_age, edge_max_age, stale_while_revalidate and disabled";

/// The fields of a new link. It has no path unless the caller chose an alias.
pub(super) fn new(patch: &Patch) -> Result<Fields<'static>, Problem> {
    let fields = merge(Fields::default(), patch)?;
    if fields
        .expires_at
        .is_some_and(|time| time.seconds() <= row::now())
    {
        return Err(Problem::refused(
            "expires_at is in the past, so the link would never answer",
        ));
    }
    Ok(fields)
}

pub(super) fn edited<'a>(
    stored: Fields<'a>,
    patch: &Patch,
    short_url: &ShortUrl,
) -> Result<Fields<'a>, Problem> {
    let mut fields = merge(stored.clone(), patch)?;
    // A takedown must work even on a row that SQL has left invalid.
    if fields
        == (Fields {
            disabled: true,
            ..stored.clone()
        })
    {
        return Ok(fields);
    }
    if fields.to_key().ok() != stored.to_key().ok() {
        return Err(Problem::refused(
            "a link's code, host and if_query cannot change; create another link",
        ));
    }
    let link = match fields.target == stored.target {
        true => fields.to_link()?,
        false => validated(&fields, short_url)?,
    };
    fields.target = link
        .target()
        .map(|target| target.as_str().to_owned().into());
    Ok(fields)
}

pub(super) fn validated(fields: &Fields<'_>, short_url: &ShortUrl) -> Result<Link, Problem> {
    let link = fields.to_link().map_err(|invalid| {
        // The API's name for a target is long_url.
        if let Invalid::TargetScheme(text) = &invalid {
            return Problem::refused(format!("long_url {text} is not http or https"));
        }
        match invalid.to_string().strip_prefix("target ") {
            Some(reason) => Problem::refused(format!("long_url {reason}")),
            None => invalid.into(),
        }
    })?;
    link.target()
        .map(|target| short_url.refuse_own(target))
        .transpose()?;
    Ok(link)
}

fn merge<'a>(mut fields: Fields<'a>, patch: &Patch) -> Result<Fields<'a>, Problem> {
    let is_set = |name| {
        patch
            .get(name)
            .is_some_and(|value: &Value| !value.is_null())
    };
    if is_set("ttl_seconds") && is_set("expires_at") {
        return Err(Problem::refused("give ttl_seconds or expires_at, not both"));
    }
    for (name, value) in patch {
        let flag = || read(name, value).map(Option::unwrap_or_default);
        match name.as_str() {
            "long_url" => fields.target = read(name, value)?,
            "custom_alias" => {
                if let Some(alias) = read::<String>(name, value)? {
                    code::check_alias(&alias)?;
                    fields.path = Some(code::path(&alias).into());
                }
            }
            "ttl_seconds" | "expires_at" if value.is_null() => {
                if !is_set("ttl_seconds") && !is_set("expires_at") {
                    fields.expires_at = None;
                }
            }
            "ttl_seconds" => fields.expires_at = Some(from_now(value)?),
            "expires_at" => fields.expires_at = read(name, value)?,
            "not_before" => fields.not_before = read(name, value)?,
            "host" => fields.host = read(name, value)?,
            "if_query" => fields.if_query = read(name, value)?,
            "status" => fields.status = read(name, value)?,
            "max_age" => fields.max_age = read(name, value)?,
            "edge_max_age" => fields.edge_max_age = read(name, value)?,
            "stale_while_revalidate" => fields.stale_while_revalidate = read(name, value)?,
            "ignore_case" => fields.ignore_case = flag()?,
            "forward_query" => fields.forward_query = flag()?,
            "disabled" => fields.disabled = flag()?,
            unknown => {
                let unknown = Quoted::from(unknown);
                return Err(Problem::refused(format!(
                    "unknown field {unknown}; the fields are {FIELDS}"
                )));
            }
        }
    }
    Ok(fields)
}

fn read<T: DeserializeOwned>(name: &str, value: &Value) -> Result<Option<T>, Problem> {
    serde::Deserialize::deserialize(value)
        .map_err(|error| Problem::refused(format!("{name}: {error}")))
}

fn from_now(ttl: &Value) -> Result<Time, Problem> {
    (ttl.as_i64().filter(|&seconds| seconds > 0))
        .and_then(|seconds| Time::from_seconds(seconds.saturating_add(row::now() as i64)).ok())
        .ok_or_else(|| {
            Problem::refused(
                "ttl_seconds must be a whole number above 0 that ends by the year 9999",
            )
        })
}
