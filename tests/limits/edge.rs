//! Tries a table of limits, and reports every row that fails.

use crate::harness::{Output, Response};

/// What is limited, the most that is allowed, words of the refusal, and how to try a given amount.
pub(super) type Limit<'a, T> = (&'a str, usize, &'a str, &'a dyn Fn(usize) -> T);

pub(super) enum Verdict {
    Taken,
    Refused(String),
    Broken(String),
}

#[track_caller]
pub(super) fn try_edges<T: Into<Verdict>>(limits: &[Limit<'_, T>]) {
    let mut faults = String::new();
    for &(what, most, refusal, attempt) in limits {
        if let Verdict::Refused(text) | Verdict::Broken(text) = attempt(most).into() {
            faults += &format!("{what}: {most} is not taken: {text:.300}\n");
        }
        match attempt(most + 1).into() {
            Verdict::Refused(text) if text.contains(refusal) => {}
            Verdict::Taken => faults += &format!("{what}: more than {most} is taken\n"),
            Verdict::Refused(text) | Verdict::Broken(text) => {
                faults += &format!("{what}: no refusal with {refusal:?}: {text:.300}\n");
            }
        }
    }
    assert!(faults.is_empty(), "\n{faults}");
}

#[track_caller]
pub(super) fn assert_refused(outcome: impl Into<Verdict>, refusal: &str) {
    match outcome.into() {
        Verdict::Refused(text) if text.contains(refusal) => {}
        Verdict::Taken => panic!("it is taken, and not refused with {refusal:?}"),
        Verdict::Refused(text) | Verdict::Broken(text) => {
            panic!("no refusal with {refusal:?}: {text:.600}")
        }
    }
}

impl From<Response> for Verdict {
    fn from(answer: Response) -> Self {
        let text = format!("{} {}", answer.status, answer.text());
        match answer.status {
            ..400 => Self::Taken,
            400..500 => Self::Refused(text),
            _ => Self::Broken(text),
        }
    }
}

impl From<Output> for Verdict {
    fn from(output: Output) -> Self {
        let text = output.stderr + &output.stdout;
        match output.code {
            0 => Self::Taken,
            1 | 2 => Self::Refused(text),
            _ => Self::Broken(text),
        }
    }
}
