//! The flags of every command that reads a link file, and the reading itself.

use std::fs::File;
use std::io::{Read, stdin};
use std::path::Path;

use anyhow::{Context, anyhow, bail};
use carom_formats::{Defaults, Error, Format, Prefix, Problem};
use carom_link::wire::Header;
use carom_link::{Host, Link, Status};
use clap::builder::{BoolishValueParser, PossibleValuesParser, TypedValueParser};

/// The most bad rows that one error lists.
const LISTED_MAX: usize = 20;

#[derive(Debug, Clone, clap::Args)]
#[group(skip)]
pub(crate) struct LinkFileArgs {
    /// The link file's format [default: from its name or its header]
    #[arg(long, env = "CAROM_FORMAT", help_heading = HEADING, ignore_case = true, value_parser = format_parser())]
    format: Option<Format>,
    /// Report bad rows and load the rest, instead of loading nothing
    #[arg(long, env = "CAROM_SKIP_INVALID", help_heading = HEADING, value_parser = BoolishValueParser::new())]
    skip_invalid: bool,
    /// The status of rows that give none [default: 302]
    #[arg(long, env = "CAROM_STATUS", help_heading = HEADING, value_name = "CODE", value_parser = parse_status)]
    status: Option<Status>,
    /// The host of rows that name none [default: any host]
    #[arg(long, env = "CAROM_HOST", help_heading = HEADING, value_parser = Host::parse)]
    host: Option<Host>,
    /// A path to put before the path of each row that names no host, such as /go
    #[arg(long, env = "CAROM_PREFIX", help_heading = HEADING, value_name = "PATH", value_parser = Prefix::parse)]
    prefix: Option<Prefix>,
    /// Make every link of the file match in any letter case
    #[arg(long, env = "CAROM_IGNORE_CASE", help_heading = HEADING, value_parser = BoolishValueParser::new())]
    ignore_case: bool,
}

const HEADING: &str = "Link file";

impl LinkFileArgs {
    /// Gives `each` the links of a file (`-` is standard input) and counts them.
    /// After an error, the caller must discard what it got.
    pub(crate) fn read(&self, path: &Path, mut each: impl FnMut(Link)) -> anyhow::Result<u64> {
        let mut count = 0;
        self.read_with_header(path, |link| {
            count += 1;
            each(link);
        })?;
        Ok(count)
    }

    /// As [`Self::read`], but returns the file's snapshot header, if it has one.
    pub(crate) fn read_with_header(
        &self,
        path: &Path,
        mut each: impl FnMut(Link),
    ) -> anyhow::Result<Option<Header>> {
        let (name, input) = open(path)?;
        let locate = |Problem { line, cause }| format!("{name}:{line}: {cause}");
        let defaults = Defaults {
            status: self.status,
            host: self.host.clone(),
            prefix: self.prefix.clone(),
            ignore_case: self.ignore_case,
        };
        let format = self.format.or_else(|| Format::of_path(path));
        let (mut bad, mut listed) = (0, Vec::new());
        let header = carom_formats::read(input, format, &defaults, |row| match row {
            Ok(link) => each(link),
            Err(problem) if self.skip_invalid => tracing::warn!("skipped {}", locate(problem)),
            Err(problem) => {
                bad += 1;
                if bad <= LISTED_MAX {
                    listed.push(locate(problem));
                }
            }
        })
        .map_err(|error| match error {
            Error::At(problem) => anyhow!(locate(problem)),
            error => anyhow!("{name}: {error}"),
        })?;
        if bad > LISTED_MAX {
            listed.push(format!("and {} more", bad - LISTED_MAX));
        }
        match bad {
            0 => Ok(header),
            1 => bail!(
                "{}\nNothing was loaded. Mend the row, or give --skip-invalid to load the rest.",
                listed[0]
            ),
            _ => bail!(
                "{}\nNothing was loaded. Mend the {bad} rows, or give --skip-invalid to load the rest.",
                listed.join("\n")
            ),
        }
    }

    /// The flags that give a child process these same settings.
    #[cfg(feature = "origin")]
    pub(crate) fn to_args(&self) -> Vec<std::ffi::OsString> {
        [
            self.format
                .map(|format| format!("--format={}", format.name())),
            self.skip_invalid.then(|| "--skip-invalid".to_owned()),
            self.status
                .map(|status| format!("--status={}", status.code())),
            self.host
                .as_ref()
                .map(|host| format!("--host={}", host.as_str())),
            self.prefix
                .as_ref()
                .map(|prefix| format!("--prefix={}/", prefix.as_str())),
            self.ignore_case.then(|| "--ignore-case".to_owned()),
        ]
        .into_iter()
        .flatten()
        .map(Into::into)
        .collect()
    }
}

/// The input, and its name for messages.
fn open(path: &Path) -> anyhow::Result<(String, Box<dyn Read>)> {
    if path == Path::new("-") {
        return Ok(("standard input".to_owned(), Box::new(stdin().lock())));
    }
    let name = path.display().to_string();
    let file = File::open(path).with_context(|| format!("cannot open {name}"))?;
    Ok((name, Box::new(file)))
}

fn format_parser() -> impl TypedValueParser<Value = Format> {
    PossibleValuesParser::new(Format::ALL.map(Format::name))
        .map(|name| Format::named(&name).expect("clap admits only the listed names"))
}

fn parse_status(text: &str) -> anyhow::Result<Status> {
    Ok(Status::from_code(text.parse()?)?)
}
