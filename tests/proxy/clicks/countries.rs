//! `--geoip` and `--country-header`.

use super::Counting;
use crate::harness::*;

const TRUSTING: [&str; 2] = ["--trusted-proxy", "127.0.0.0/8"];

#[test]
fn a_trusted_header_comes_before_the_file_and_anothers_is_ignored() {
    let folder = Folder::new();
    let file = folder.write("geo.mmdb", database(&["country_code"], "SE"));
    let args = ["--geoip", &file, "--country-header", "CF-IPCountry"];
    let visits = [
        "cf-ipcountry: de",
        "CF-IPCountry: XX",
        "CF-IPCountry: Germany",
        "X-Forwarded-For: 192.0.2.1",
        "X-Forwarded-For: 2001:db8::1",
    ];
    let seen = Counting::with_one_link(&[&args[..], &TRUSTING].concat()).seen("country", &visits);
    assert_eq!(json!(seen), json!(["DE", "SE", "SE", null, null]));
    let elsewhere = [&args[..], &["--trusted-proxy", "10.0.0.0/8"]].concat();
    let seen = Counting::with_one_link(&elsewhere).seen("country", &visits);
    assert_eq!(seen, ["SE"; 5]);
}

#[test]
fn sighup_reads_the_file_again_unless_it_is_bad() {
    let folder = Folder::new();
    let write = |path: &[&str], code| folder.write("geo.mmdb", database(path, code));
    let mut counting = Counting::with_one_link(&["--geoip", &write(&["country_code"], "SE")]);
    assert_eq!(counting.seen("country", &["A: b"]), ["SE"]);
    write(&["country", "iso_code"], "NO");
    counting.proxy.signal(Signal::SIGHUP);
    counting.proxy.wait_for_log("reloaded the countries");
    assert_eq!(counting.seen("country", &["A: b"]), ["NO"]);
    write(&["network_owner"], "FI");
    counting.proxy.signal(Signal::SIGHUP);
    counting.proxy.wait_for_log("neither country.iso_code nor");
    assert_eq!(counting.seen("country", &["A: b"]), ["NO"]);
}

#[test]
#[ignore = "needs CAROM_TEST_DATA"]
fn every_network_of_maxminds_test_file_gets_its_country() {
    let source = std::fs::read(outside_data("GeoLite2-Country-Test.json")).unwrap();
    let source: Vec<serde_json::Map<String, Value>> = serde_json::from_slice(&source).unwrap();
    let (visits, countries): (Vec<_>, Vec<_>) = (source.iter().flatten())
        .map(|(network, record)| {
            let (address, _) = network.split_once('/').unwrap();
            let country = record["country"]["iso_code"].clone();
            (format!("X-Forwarded-For: {address}"), country)
        })
        .unzip();
    assert!(visits.len() > 100);
    let file = outside_data("GeoLite2-Country-Test.mmdb");
    let counting = Counting::with_one_link(&[&["--geoip", &file][..], &TRUSTING].concat());
    let visits: Vec<_> = visits.iter().map(String::as_str).collect();
    assert_eq!(counting.seen("country", &visits), countries);
}

/// An IPv4 database in which 0.0.0.0/1 has `code` at `path`, and nothing else has a record.
fn database(path: &[&str], code: &str) -> Vec<u8> {
    let text = |text: &str| [&[0x40 | text.len() as u8], text.as_bytes()].concat();
    let map = |pairs: u8| vec![0xe0 | pairs];
    // One node: its left leads to the first record, and its right nowhere.
    let mut bytes = [&[0, 0, 17, 0, 0, 1][..], &[0; 16]].concat();
    bytes.extend(path.iter().flat_map(|key| [map(1), text(key)].concat()));
    bytes.extend(text(code));
    bytes.extend(b"\xab\xcd\xefMaxMind.com");
    let metadata = [
        ("binary_format_major_version", vec![0xa1, 2]),
        ("binary_format_minor_version", vec![0xa0]),
        ("build_epoch", vec![0x01, 0x02, 1]),
        ("database_type", text("Test")),
        ("description", [map(1), text("en"), text("Test")].concat()),
        ("ip_version", vec![0xa1, 4]),
        ("languages", vec![0x00, 0x04]),
        ("node_count", vec![0xc1, 1]),
        ("record_size", vec![0xa1, 24]),
    ];
    bytes.extend(map(metadata.len() as u8));
    bytes.extend((metadata.into_iter()).flat_map(|(key, value)| [text(key), value].concat()));
    bytes
}
