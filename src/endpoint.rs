//! Reads the URL of another carom part from the command line.

use std::ffi::OsStr;

use carom_loader::Endpoint;
use clap::builder::TypedValueParser;
use clap::error::ErrorKind;

/// Unlike clap's own parsers, it does not repeat a refused value, which may hold a password.
#[derive(Clone)]
pub(crate) struct EndpointParser;

impl TypedValueParser for EndpointParser {
    type Value = Endpoint;

    fn parse_ref(
        &self,
        command: &clap::Command,
        flag: Option<&clap::Arg>,
        value: &OsStr,
    ) -> Result<Endpoint, clap::Error> {
        Endpoint::parse(&value.to_string_lossy()).map_err(|cause| {
            let flag = flag.and_then(clap::Arg::get_long).unwrap_or_default();
            let message = format!("invalid value for --{flag}: {cause}");
            command.clone().error(ErrorKind::ValueValidation, message)
        })
    }
}
