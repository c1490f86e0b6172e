//! Which layer answers a request: the table, what the origin said, or nobody. Workers and `explain`
//! both decide here.

use std::sync::Arc;

use carom_link::{Found, Request, resolve};
use serde::Serialize;

use crate::clock::Moment;
use crate::miss::{Answer, Cache, Outcome};
use crate::published::Root;

/// A request gives up on the origin after this many lookups were voided under it or did not apply to it.
const LOOKUPS_MAX: u8 = 4;

pub(crate) enum Decision<'a> {
    Table(Found<'a>),
    Origin(Arc<Answer>, Layer),
    /// The table is complete and lacks the link, and the origin cannot be asked.
    Absent,
    /// The table is partial and the origin cannot be asked.
    Unknowable,
    AskOrigin,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Layer {
    Table,
    Cache,
    Origin,
    /// The cache, past its lifetime, because the origin failed.
    Stale,
    None,
}

/// What one request has heard from the origin so far.
#[derive(Default)]
pub(crate) struct Inquiry {
    outcome: Option<Outcome>,
    lookups: u8,
}

impl Inquiry {
    pub(crate) fn hear(&mut self, outcome: Outcome) {
        self.outcome = Some(outcome);
        self.lookups += 1;
    }

    /// `cache` is `None` on a proxy that has no origin.
    #[inline]
    pub(crate) fn decide<'a>(
        &self,
        request: &Request<'_>,
        root: &'a Root,
        cache: Option<&Cache>,
        now: Moment,
    ) -> Decision<'a> {
        match resolve(request, root, now.seconds()) {
            Some(found) => Decision::Table(found),
            None => cache
                .and_then(|cache| self.beyond_table(request, cache, now))
                .unwrap_or(match root.complete {
                    true => Decision::Absent,
                    false => Decision::Unknowable,
                }),
        }
    }

    fn beyond_table(
        &self,
        request: &Request<'_>,
        cache: &Cache,
        now: Moment,
    ) -> Option<Decision<'static>> {
        // A change may have come since the control thread replied, so its word is checked again.
        let stands = |answer: &Arc<Answer>| !cache.is_void(request, answer.generation);
        if let Some(Outcome::Answered(answer)) = &self.outcome
            && stands(answer)
        {
            return Some(Decision::Origin(answer.clone(), Layer::Origin));
        }
        let remembered = cache.recall(request);
        if let Some(answer) = remembered
            .as_ref()
            .filter(|answer| answer.fresh.contains(&now))
        {
            return Some(Decision::Origin(answer.clone(), Layer::Cache));
        }
        let stale = match &self.outcome {
            Some(Outcome::Failed { stale }) => remembered.or_else(|| stale.clone().filter(stands)),
            _ if self.lookups >= LOOKUPS_MAX => remembered,
            _ => return Some(Decision::AskOrigin),
        };
        stale
            .filter(|answer| answer.link.is_some())
            .map(|answer| Decision::Origin(answer, Layer::Stale))
    }
}
