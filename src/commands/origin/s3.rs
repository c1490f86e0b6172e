//! What every flag that names an object store shares.

use carom_net::Trust;
use carom_origin::{Error, Location, Objects};

#[derive(clap::Args)]
#[group(skip)]
pub(super) struct S3Args {
    /// Without AWS_ACCESS_KEY_ID, ask the cloud for the credentials of this instance's or pod's role
    #[arg(long, env = "CAROM_S3_ROLE", help_heading = "S3", value_parser = clap::builder::BoolishValueParser::new())]
    s3_role: bool,
}

impl S3Args {
    pub(super) fn open(&self, location: &Location, trust: &Trust) -> Result<Objects, Error> {
        Objects::open(location, trust, self.s3_role)
    }
}
