//! Gets the payload into one proxy, or foresees why it would not go in.

use carom_link::Change;
use carom_link::wire::{self, Header, PUSH_SOURCE, Position, Reason, Standing};
use carom_loader::{Difference, Proxy, Status, batch};

use super::Args;
use super::failure::Failure;
use super::payload::{Content, Payload};
use super::progress::Progress;

/// How often changes are sent again because another push took their number first.
const RACES_MAX: usize = 20;

/// `compared` is where the proxy stood when it passed `--max-removed`.
pub(super) async fn send(
    args: &Args,
    payload: &Payload,
    proxy: &Proxy,
    compared: Option<&Standing>,
    progress: &Progress,
) -> Result<Status, Failure> {
    // A wrong address, a wrong token or a hung proxy shows in seconds, before a long upload.
    let status = proxy.status().await?;
    match &payload.content {
        Content::Snapshot(header, snapshot) => {
            let header = Header {
                replaces: header.replaces.clone().or(compared.cloned()),
                ..header.clone()
            };
            let progress = progress.clone();
            let sent = move |bytes| progress.advance(bytes);
            Ok(proxy
                .put_snapshot(&header, snapshot, args.force, sent)
                .await?)
        }
        Content::Changes(Some(header), changes) => {
            Ok(proxy.post_changes(batch(header, changes)).await?)
        }
        Content::Changes(None, changes) => {
            send_changes(args, payload, changes, proxy, status).await
        }
    }
}

/// Fails if the proxy would refuse the payload for where it stands, or for its size.
pub(super) fn foresee(
    args: &Args,
    payload: &Payload,
    standing: &Standing,
    difference: &Difference,
) -> Result<(), Failure> {
    let refuse = |reason| Err(Failure::foreseen(reason, standing));
    match &payload.content {
        Content::Snapshot(..) if args.force => Ok(()),
        Content::Snapshot(header, _) => match header.conflict_with(standing) {
            Some(reason) => refuse(reason),
            None if !standing.shares_epoch_with(&header.position)
                && wire::shrinks(difference.held, difference.links()) =>
            {
                refuse(Reason::Shrinks)
            }
            None => Ok(()),
        },
        Content::Changes(Some(header), _) => header
            .leads_on_from(standing)
            .map_or_else(refuse, |_| Ok(())),
        Content::Changes(None, _) => match next_header(args, standing)? {
            None if difference.count() > 0 => refuse(Reason::Older),
            _ => Ok(()),
        },
    }
}

async fn send_changes(
    args: &Args,
    payload: &Payload,
    changes: &[Change],
    proxy: &Proxy,
    mut status: Status,
) -> Result<Status, Failure> {
    for _ in 0..RACES_MAX {
        let Some(header) = next_header(args, &status.standing)? else {
            // A repeat is harmless, but other changes under a used number must not pass for one.
            let mut comparison = payload.comparison(0);
            proxy
                .read_table(|link| comparison.held(link.view()))
                .await?;
            return foresee(args, payload, &status.standing, &comparison.finish()).map(|()| status);
        };
        status = proxy.post_changes(batch(&header, changes)).await?;
        if status
            .previous_seq
            .is_some_and(|found| found < header.position.seq)
        {
            return Ok(status);
        }
    }
    Err(Failure::foreseen(Reason::Busy, &status.standing))
}

/// The header under which changes follow `standing`, or `None` if it has reached their `--seq`.
fn next_header(args: &Args, standing: &Standing) -> Result<Option<Header>, Failure> {
    let at = standing
        .0
        .as_ref()
        .ok_or_else(|| Failure::foreseen(Reason::Epoch, standing))?;
    // A mark is an origin's. Its next change would be lost under the number that these take.
    if at.source != args.source.as_deref().unwrap_or(PUSH_SOURCE) || at.mark.is_some() {
        return Err(Failure::foreseen(Reason::Source, standing));
    }
    let seq = args.seq.unwrap_or(at.seq.saturating_add(1));
    Ok((seq > at.seq).then(|| Header::changes(Position { seq, ..at.clone() }, at.seq, None)))
}
