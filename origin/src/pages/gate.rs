//! The one check in front of all that the pages give out: is the link live, may this visitor see it, do
//! they know its password, and is a click left?

use carom_link::Verdict;
use tokio_postgres::Row;

use super::page::{Ask, Page};
use super::visit::{Intent, Visit};
use super::{password, sign_in};
use crate::guard::Guard;
use crate::problem::Problem;
use crate::row::{self, COLUMNS};
use crate::server::Origin;

const GUARD_COLUMNS: &str =
    "link.page_token, link.hidden_target, link.password_hash, link.viewers, link.max_clicks,
    link.clicks_used, link.title, (SELECT name FROM accounts WHERE id = link.account_id) AS owner";

/// The link's row, or the page that the visitor gets instead. [`use_click`] must follow.
pub(super) async fn check(origin: &Origin, visit: &Visit) -> Result<Row, Page> {
    let mut row = live_link(origin, visit).await?;
    let guard = Guard::of(&row);
    let short_url = origin.domains.short_url(&row::fields(&row));
    let ask = |ask| Page::Ask {
        ask,
        short_url: short_url.clone(),
    };
    if let Some(viewers) = &guard.viewers {
        let owner: &str = row.get("owner");
        let is_viewer = |name: &str| name == owner || viewers.iter().any(|viewer| viewer == name);
        sign_in::check(origin, visit, is_viewer, ask).await?;
    }
    let is_held_back = guard.max_clicks.is_some() && visit.intent != Intent::Click;
    if let Some(hash) = &guard.password_hash {
        let given = visit.password.as_deref();
        let given = given.ok_or_else(|| ask(Ask::Password(None)))?;
        let checked = match is_held_back {
            true => Err(Problem::forbidden("this link opens only in a browser")),
            false => password::check(&origin.pages, visit.address, given, hash).await,
        };
        checked.map_err(|problem| ask(Ask::Password(Some(problem))))?;
        // The wait for a hash can be long enough for an edit.
        row = check_again(origin, visit, &row).await?;
    }
    if is_held_back {
        let is_prefetch = visit.intent == Intent::Prefetch;
        return Err(ask(Ask::Click { is_prefetch }));
    }
    Ok(row)
}

/// After a wait: the link's row as it is now, if it is still live and has the guards that were passed.
pub(super) async fn check_again(origin: &Origin, visit: &Visit, passed: &Row) -> Result<Row, Page> {
    let row = live_link(origin, visit).await?;
    if Guard::of(&row) != Guard::of(passed) {
        return Err(changed());
    }
    Ok(row)
}

pub(super) async fn use_click(origin: &Origin, visit: &Visit, row: &Row) -> Result<(), Page> {
    if Guard::of(row).max_clicks.is_some() && !count_click(origin, row).await? {
        live_link(origin, visit).await?;
        return Err(changed());
    }
    Ok(())
}

async fn live_link(origin: &Origin, visit: &Visit) -> Result<Row, Page> {
    let (token, wants_paste) = (&visit.token, visit.uri.path().starts_with("/p/"));
    let sql =
        format!("SELECT {COLUMNS}, {GUARD_COLUMNS} FROM links link WHERE page_token = $1 LIMIT 1");
    let row = origin.pages.connections.optional(&sql, &[&token]).await?;
    let row = row.filter(|row| Guard::of(row).is_paste == wants_paste);
    let row = row.ok_or(Page::Missing)?;
    let used = row.get::<_, Option<i64>>("clicks_used").unwrap_or(0);
    let is_used_up = (row.get::<_, Option<i64>>("max_clicks")).is_some_and(|most| used >= most);
    match row::served(&row).map(|link| link.view().verdict(row::now())) {
        Some(Verdict::Redirect(_)) if is_used_up => Err(Page::UsedUp),
        Some(Verdict::Redirect(_)) => Ok(row),
        Some(Verdict::Disabled | Verdict::Gone) => Err(Page::Gone),
        _ => Err(Page::Missing),
    }
}

/// Whether a click was left. The row's lock puts the clicks of all origins in one order.
async fn count_click(origin: &Origin, row: &Row) -> Result<bool, Page> {
    let sql = format!(
        "UPDATE links link SET clicks_used = coalesce(clicks_used, 0) + 1
         WHERE {} AND NOT disabled AND coalesce(clicks_used, 0) < max_clicks RETURNING 1",
        row::AT_KEY
    );
    let [path, host, if_query] = ["path", "host", "if_query"].map(|name| row.get::<_, &str>(name));
    let connections = &origin.pages.connections;
    let counted = connections
        .optional(&sql, &[&path, &host, &if_query])
        .await?;
    Ok(counted.is_some())
}

fn changed() -> Page {
    Problem::conflict("the link was changed just now; open it again").into()
}
