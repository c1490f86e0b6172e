//! `carom key`: API keys.

use std::time::Duration;

use carom_origin::{Database, KeyStore, NewKey};

use crate::tls::CaArgs;

#[derive(clap::Args)]
pub(crate) struct Args {
    #[command(subcommand)]
    action: Action,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Make an API key and print it. It cannot be shown again
    Create {
        /// Postgres, as postgres://user:password@host/name
        #[arg(
            long,
            env = "CAROM_DATABASE_URL",
            hide_env_values = true,
            value_name = "URL"
        )]
        database_url: String,
        /// The account that the key acts for; it is made if it is new
        #[arg(long, default_value = "default", value_name = "NAME")]
        account: String,
        /// Print the key and its account as JSON
        #[arg(long)]
        json: bool,
        #[command(flatten)]
        ca: CaArgs,
    },
}

pub(crate) fn run(args: Args) -> anyhow::Result<()> {
    let Action::Create {
        database_url,
        account,
        json,
        ca,
    } = args.action;
    let trust = ca.load()?;
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()?;
    let key = runtime
        .block_on(async {
            let database = Database::open(&database_url, &trust, Duration::ZERO).await?;
            let new = NewKey {
                account: Some(account.clone()),
                ..NewKey::default()
            };
            KeyStore {
                database: &database,
                actor: "carom key",
            }
            .create(&new)
            .await
        })?
        .key
        .unwrap_or_default();
    match json {
        true => println!("{}", serde_json::json!({ "key": key, "account": account })),
        false => println!("{key}"),
    }
    Ok(())
}
