//! The origin as its users and its operator meet it.

mod codes;
mod database;
mod importing;
mod links;
mod refusals;
mod seeding;

use crate::harness::{Client, Origin, Postgres, Response, run};

const TARGET: &str = "https://example.com/";

fn start() -> (Postgres, Origin) {
    let postgres = Postgres::start();
    let origin = Origin::start(&postgres, &[]);
    (postgres, origin)
}

/// The API as a second account.
fn stranger(postgres: &Postgres, origin: &Origin) -> Client {
    let url = postgres.url();
    let output = run(&[
        "key",
        "create",
        "--database-url",
        &url,
        "--account",
        "stranger",
    ]);
    origin.api.with_token(output.success().stdout.trim())
}

#[track_caller]
fn assert_problem(response: Response, status: u16, cause: &str) {
    let response = response.expect(status);
    assert_eq!(
        response.header("content-type"),
        Some("application/problem+json")
    );
    let problem = response.json();
    assert_eq!(problem["status"], status);
    assert!(
        problem["detail"].as_str().unwrap().contains(cause),
        "no {cause:?} in {problem}"
    );
}
