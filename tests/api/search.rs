//! Titles, tags and the filters of a list.

use super::{assert_problem, column, start};
use crate::harness::json;

#[test]
fn each_filter_picks_its_links() {
    let (postgres, origin) = start();
    for link in [
        json!({"custom_alias": "sale", "long_url": "https://shop.example/winter", "title": "50% off Boots", "tags": ["shop", "mail"]}),
        json!({"custom_alias": "jobs", "long_url": "https://www.work.example/careers", "tags": ["mail"], "disabled": true}),
        json!({"custom_alias": "soon", "long_url": "https://shop.example/spring", "not_before": "2999-01-01T00:00:00Z"}),
        json!({"custom_alias": "gone", "long_url": "https://work.example/a_b", "password": "sesame"}),
    ] {
        origin.api.post("/v1/urls", link).expect(201);
    }
    postgres.execute("UPDATE links SET created_at = '2020-01-01Z', expires_at = '2021-01-01Z' WHERE path = '/gone'");
    for (query, codes) in [
        ("q=boots+WINTER", json!(["sale"])),
        ("q=%25", json!(["sale"])),
        ("q=_", json!(["gone"])),
        ("q='%3B--", json!([])),
        ("q=&tag=", json!(["gone", "soon", "jobs", "sale"])),
        ("tag=mail", json!(["jobs", "sale"])),
        ("tag=mail,shop", json!(["sale"])),
        ("state=active", json!(["sale"])),
        ("state=scheduled", json!(["soon"])),
        ("state=expired", json!(["gone"])),
        ("state=disabled", json!(["jobs"])),
        ("target=work.example", json!(["gone", "jobs"])),
        ("target=shop.example/s", json!(["soon"])),
        ("created_before=2020-06-01T00:00:00Z", json!(["gone"])),
        ("created_after=1600000000&q=work", json!(["jobs"])),
    ] {
        let page = origin
            .api
            .get(&format!("/v1/urls?{query}"))
            .expect(200)
            .json();
        assert_eq!(column(&page["urls"], "short_code"), codes, "{query}");
    }
    assert_problem(origin.api.get("/v1/urls?state=asleep"), 400, "active");
    assert_problem(
        origin.api.get("/v1/urls?created_after=2020-06-01T00:00:00"),
        400,
        "no zone",
    );
}

#[test]
fn a_search_looks_at_a_bounded_stretch_and_says_where_to_go_on() {
    let (postgres, origin) = start();
    origin.create("needle", "https://example.com/");
    postgres.execute(
        "SET carom.writes_own_outbox = on;
         INSERT INTO links (account_id, path, target) SELECT 1, '/' || n, '/' FROM generate_series(1, 50000) n",
    );
    let first = origin.api.get("/v1/urls?q=needle").expect(200).json();
    assert_eq!(first["urls"], json!([]));
    let second = origin
        .api
        .get(&format!(
            "/v1/urls?q=needle&cursor={}",
            first["next_cursor"].as_str().unwrap()
        ))
        .json();
    assert_eq!(column(&second["urls"], "short_code"), json!(["needle"]));
    assert!(second["next_cursor"].is_null());
}
