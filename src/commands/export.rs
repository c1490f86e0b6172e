//! `carom export`: an account's links as a link file.

use anyhow::Context;
use carom_link::Fields;
use reqwest::Method;
use serde::Deserialize;

use crate::api::{self, Api, ApiArgs};
use crate::output::{LinkWriter, OutputArgs};

#[derive(clap::Args)]
pub(crate) struct Args {
    #[command(flatten)]
    output: OutputArgs,
    #[command(flatten)]
    api: ApiArgs,
}

#[derive(Deserialize)]
struct Page {
    links: Vec<Fields<'static>>,
    next_cursor: Option<String>,
}

pub(crate) fn run(args: Args) -> anyhow::Result<()> {
    let (api, mut writer) = (args.api.open()?, args.output.open()?);
    api::block_on(copy(&api, &mut writer, args.output.skip_unsupported))?;
    let links = writer.finish()?;
    tracing::info!(links, "exported");
    Ok(())
}

async fn copy(api: &Api, writer: &mut LinkWriter, skips: bool) -> anyhow::Result<()> {
    let request = || api.request(Method::GET, "/v1/export");
    // A wrong address or key fails here at once, and is not waited out as an outage.
    let mut page: Page = api.json(request()).await?;
    loop {
        for fields in &page.links {
            let name = fields.path.as_deref().or(fields.pattern.as_deref());
            let read = (fields
                .to_link()
                .and_then(|link| Ok((link, fields.to_about()?))))
            .with_context(|| format!("the row of {:?} is no valid link", name.unwrap_or_default()));
            match read {
                Ok((link, about)) => writer.write(&link, &about, None)?,
                Err(error) if skips => tracing::warn!("skipped: {error:#}"),
                Err(error) => return Err(error.context("mend the row, or give --skip-unsupported")),
            }
        }
        let Some(cursor) = page.next_cursor else {
            return Ok(());
        };
        page = api
            .json_despite_outage(request().query(&[("cursor", cursor)]))
            .await?;
    }
}
