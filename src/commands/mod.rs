//! One module for each command: its flags, and a `run` that hands them to a crate.

mod loader;
mod push;

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// Keep proxies in step with an origin
    Loader(loader::Args),
    /// Send a link file to proxies, as their whole table
    Push(push::Args),
}

impl Command {
    pub(crate) fn run(self) -> anyhow::Result<()> {
        match self {
            Self::Loader(args) => loader::run(args),
            Self::Push(args) => push::run(args),
        }
    }
}
