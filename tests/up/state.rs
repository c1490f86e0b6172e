//! The proxy's state under `carom up`.

use super::running::{Up, prepared};
use crate::harness::*;

#[test]
fn the_links_of_a_replaced_database_are_not_served_from_the_state() {
    let (folder, data) = prepared();
    let mut up = Up::start(&data, &[]);
    up.create("old");
    assert!(up.process.stop().success());
    assert!(folder.root().join("proxy").is_dir());

    let other = Postgres::start();
    std::fs::remove_file(folder.path("api-key")).unwrap();
    let up = Up::start(&data, &["--database-url", &other.url()]);
    up.get("/old").expect(404);
    up.create("new");
}
