//! Reads all that servers show of stored data. The generator keeps the results, and the tests compare theirs.

use std::fs;
use std::net::SocketAddr;

use super::fixture::{Fixture, TIMELESS};
use crate::harness::clicks::PERSON;
use crate::harness::*;
use crate::up::running::{self, Up};

pub(super) const PASSWORD: &str = "s\u{e9}same";

/// The keys of an object.
pub(super) fn asked(recorded: &Value) -> impl Iterator<Item = &str> {
    recorded.as_object().unwrap().keys().map(String::as_str)
}

pub(super) fn json_lines(text: &str) -> Vec<Value> {
    text.lines().map(|line| line.parse().unwrap()).collect()
}

/// A proxy's position, its links, and its answer to each of `urls`, which have no scheme.
pub(super) fn table<'a>(
    redirects: SocketAddr,
    admin: &Client,
    urls: impl IntoIterator<Item = &'a str>,
) -> Value {
    let mut visitor = Connection::open(redirects);
    let answers = urls.into_iter().map(|url| {
        let (host, target) = url.split_at(url.find('/').unwrap());
        let answer = visitor.request("GET", host, target);
        let [location, caching] = ["location", "cache-control"].map(|name| answer.header(name));
        (url, json!([answer.status, location, caching]))
    });
    let answers = Value::from_iter(answers);
    let status = admin.get("/v1/status").expect(200).json();
    let position = ["source", "epoch", "seq", "mark", "complete", "links"];
    let lines = json_lines(&admin.get("/v1/snapshot").expect(200).text());
    let links = lines[1..lines.len() - 1].iter().map(|link| {
        let identity = ["host", "path", "pattern", "if_query"].map(|name| link[name].as_str());
        (
            identity.map(Option::unwrap_or_default).concat(),
            link.clone(),
        )
    });
    json!({
        "status": Value::from_iter(position.map(|name| (name, status[name].clone()))),
        "links": Value::from_iter(links),
        "answers": answers,
    })
}

/// The answers to `requests`, each an API key and a route, less what moves with the clock.
pub(super) fn api<'a>(api: &Client, requests: impl IntoIterator<Item = &'a str>) -> Value {
    let answers = requests.into_iter().map(|request| {
        let (key, route) = request.split_once(' ').unwrap();
        let mut answer = api.with_token(key).get(route).json();
        let fields = answer.as_object_mut().unwrap();
        fields.retain(|name, _| !["series", "updated_at"].contains(&name.as_str()));
        (request, answer)
    });
    Value::from_iter(answers)
}

/// Enters the password at each page. The answer is a status, and a target or a paste's bytes.
pub(super) fn pages<'a>(up: &Up, paths: impl IntoIterator<Item = &'a str>) -> Value {
    let form: String = url::form_urlencoded::byte_serialize(PASSWORD.as_bytes()).collect();
    let visitor = Client::new(up.process.listening("pages"))
        .with_header("user-agent", PERSON)
        .with_header("content-type", "application/x-www-form-urlencoded");
    let answers = paths.into_iter().map(|path| {
        let answer = visitor.send("POST", path, format!("password={form}"));
        let text = (answer.status == 200).then(|| String::from_utf8(answer.body.clone()).unwrap());
        (
            path,
            json!([answer.status, answer.header("location"), text]),
        )
    });
    Value::from_iter(answers)
}

pub(super) fn click_log(postgres: &Postgres) -> Value {
    let sql = "
        SELECT jsonb_agg(to_jsonb(c) || jsonb_build_object('time', (extract(epoch FROM time) * 1000)::bigint) ORDER BY visitor)::text
        FROM click_log c";
    postgres.value::<String>(sql).parse().unwrap()
}

pub(super) fn migrations(postgres: &Postgres) -> Vec<String> {
    postgres.value(
        "SELECT array_agg(format('V%s__%s %s', version, name, checksum) ORDER BY version) FROM carom_migrations",
    )
}

/// `carom up` on the fixture's data directory, and a client for its proxy's admin API.
pub(super) fn up(fixture: &Fixture, postgres: &Postgres, more: &[(&str, &str)]) -> (Up, Client) {
    let (data, url) = (fixture.path("up"), postgres.url());
    let mut command = running::command(&data, &["--database-url", &url, "--short-url", SHORT_URL]);
    command.envs(TIMELESS).envs(more.iter().copied());
    command.env("CAROM_CLICKS", "off");
    let up = Up::spawn(command, data.as_ref());
    let token = fixture.text("up/fleet-token");
    let admin = Client::new(up.process.listening("admin")).with_token(token.trim());
    (up, admin)
}

/// Has a proxy append one visit to the fixture's file of clicks and to its access log.
pub(super) fn log_a_visit(fixture: &Fixture) {
    let [links, clicks, log] =
        ["export.jsonl", "clicks.jsonl", "access.jsonl"].map(|name| fixture.path(name));
    let lines = |path| fs::read_to_string(path).map_or(0, |text| text.lines().count());
    let before = lines(&log);
    let mut proxy = Proxy::start(
        &[
            ["--links", &links],
            ["--clicks", &clicks],
            ["--access-log", &log],
            ["--visitor-key", "the visitor key of the fixtures"],
            ["--trusted-proxy", "127.0.0.0/8"],
            ["--country-header", "Country"],
        ]
        .concat(),
    );
    proxy.wait_until_ready();
    let mut visitor = proxy.connect();
    visitor.send(format!(
        "GET /find?lang=en&id=7 HTTP/1.1\r\nHost: s.example\r\nUser-Agent: {PERSON}\r\n\
         Referer: https://news.example/today\r\nCountry: SE\r\nX-Forwarded-For: 192.0.2.7\r\n\r\n"
    ));
    visitor.read().expect(302);
    eventually("the visit is logged", || lines(&log) > before);
    assert!(proxy.stop().success());
}
