//! Generated maps give the same answers in real nginx, real HAProxy and carom.

use rand::rngs::StdRng;
use rand::seq::IndexedRandom;
use rand::{Rng, SeedableRng};

use super::peers::Peer;
use super::{ask, json_lines, serve};
use crate::harness::*;

const RULES: usize = 500;
const HOSTS: [&str; 3] = ["s.example", "old_site.example", "t.example"];

/// Pieces of a path: as it is written, and as a browser sends it.
const PATH_PIECES: [(&str, &str); 16] = [
    ("a", "a"),
    ("Z", "Z"),
    ("/b", "/b"),
    (".html", ".html"),
    ("-", "-"),
    ("~", "~"),
    ("+", "+"),
    ("*", "*"),
    (":c", ":c"),
    (";", ";"),
    (",", ","),
    ("'", "'"),
    ("$", "$"),
    (" ", "%20"),
    ("\"", "%22"),
    ("ü", "%C3%BC"),
];
const TARGET_STARTS: [&str; 3] = ["https://example.com/", "http://example.org:8080/x/", "/to/"];
const TARGET_ENDS: [&str; 9] = [
    "",
    "/",
    ";v=1,2",
    "%20plan.pdf",
    "?red+shoes",
    "?print#p2",
    "#/map?z=3",
    "?to=https%3A%2F%2Fexample.org%2F&t=x%0Ay",
    "/:splat/*",
];

struct Rule {
    host: &'static str,
    path: String,
    sent_path: String,
    target: String,
}

/// Each path comes up to twice: on another host, or with a trailing slash.
fn rules(random: &mut StdRng) -> Vec<Rule> {
    let mut rules = Vec::new();
    for number in 0..RULES {
        let (mut path, mut sent_path) = (format!("/r{number}_"), format!("/r{number}_"));
        for _ in 0..random.random_range(0..4) {
            let (written, sent) = PATH_PIECES.choose(random).unwrap();
            path += written;
            sent_path += sent;
        }
        let twins = [
            &[(HOSTS[0], "")][..],
            &[(HOSTS[1], "/")],
            &[(HOSTS[0], ""), (HOSTS[1], "/")],
            &[(HOSTS[1], ""), (HOSTS[1], "/")],
        ];
        for &(host, slash) in *twins.choose(random).unwrap() {
            let start = TARGET_STARTS.choose(random).unwrap();
            let end = TARGET_ENDS.choose(random).unwrap();
            rules.push(Rule {
                host,
                path: format!("{path}{slash}"),
                sent_path: format!("{sent_path}{slash}"),
                target: format!("{start}{}{end}", rules.len()),
            });
        }
    }
    rules
}

/// Asks both for each rule, and for requests close to it. Only the other server's 404 for a trailing
/// slash or an added query may differ, and for a letter case what `peer_folds_case` excuses.
fn assert_agree(peer: &Peer, proxy: &Proxy, rules: &[Rule], peer_folds_case: bool) {
    let (mut peer, mut proxy) = (peer.connect(), proxy.connect());
    for rule in rules {
        let path = &rule.sent_path;
        let mut both =
            |host, target: &str| (ask(&mut peer, host, target), ask(&mut proxy, host, target));
        let (theirs, ours) = both(rule.host, path);
        assert_eq!(theirs, (301, Some(rule.target.clone())), "{path}");
        assert_eq!(ours, theirs, "{path}");

        let (theirs, ours) = both(rule.host, &format!("{path}x"));
        assert_eq!(ours, theirs, "{path}x");
        let (theirs, ours) = both(HOSTS[2], path);
        let is_by_slash = theirs.0 == 404 && both(HOSTS[2], path.trim_end_matches('/')).0 == ours;
        assert!(ours == theirs || is_by_slash, "{path} on another host");
        let (theirs, ours) = both(rule.host, &path.to_ascii_uppercase());
        assert!(
            ours == theirs || (peer_folds_case && ours.0 == 404),
            "{path}"
        );

        let toggled = path
            .strip_suffix('/')
            .map_or(format!("{path}/"), Into::into);
        for target in [toggled, format!("{path}?a=1&b=%20")] {
            let (theirs, ours) = both(rule.host, &target);
            assert!(
                ours == theirs || theirs.0 == 404,
                "{target}: {ours:?} {theirs:?}"
            );
        }
    }
}

fn nginx_word(text: &str, random: &mut StdRng) -> String {
    match random.random_range(0..3) {
        0 if !text.contains([' ', ';']) => text.to_owned(),
        1 => format!("'{}'", text.replace('\'', "\\'")),
        _ => format!("\"{}\"", text.replace('"', "\\\"")),
    }
}

#[test]
fn an_nginx_map_answers_as_nginx_does() {
    for (seed, subject) in (1..).zip(["$uri", "$request_uri", "$host$uri", "$host$request_uri"]) {
        let random = &mut StdRng::seed_from_u64(seed);
        let rules = rules(random);
        let mut map =
            format!("map_hash_bucket_size 512;\nmap {subject} $link {{\n default \"\";\n");
        for rule in &rules {
            let host = if subject.contains("host") {
                rule.host
            } else {
                ""
            };
            let path = if subject.ends_with("$uri") {
                &rule.path
            } else {
                &rule.sent_path
            };
            let forwards = !rule.target.contains(['?', '#']) && random.random();
            let query = if forwards { "$is_args$args" } else { "" };
            map += &nginx_word(&format!("{host}{path}"), random);
            map += [" ", "\t", "\r\n   "].choose(random).unwrap();
            map += &nginx_word(&format!("{}{query}", rule.target), random);
            map += [";\n", " ;\r\n", "; ", "; # it's \"moved\";\n\n"]
                .choose(random)
                .unwrap();
        }
        map += "}\n";
        let nginx = Peer::nginx(
            &map,
            "include /etc/nginx/links.map;",
            "absolute_redirect off; if ($link) { return 301 $link; }",
        );
        let proxy = serve("links.nginx", &map, &["--status", "301"]);
        assert_agree(&nginx, &proxy, &rules, false);
    }
}

#[test]
fn an_haproxy_map_answers_as_haproxy_does() {
    for (seed, subject) in (1..).zip(["path", "base"]) {
        let random = &mut StdRng::seed_from_u64(seed);
        let (rules, mut map) = (rules(random), String::new());
        for rule in &rules {
            let host = if subject == "base" { rule.host } else { "" };
            let key = format!("{host}{}", rule.sent_path);
            map += ["", "", " \t", "\n", "# a comment\n"]
                .choose(random)
                .unwrap();
            map += &key;
            map += [" ", "\t", "   "].choose(random).unwrap();
            map += &rule.target;
            map += ["\n", "\r\n", " \t\n"].choose(random).unwrap();
            if random.random_ratio(1, 10) {
                map += &format!("{key} /second\n");
            }
        }
        let lookup = format!("{subject},map(/etc/haproxy/links.map)");
        let redirect = format!(
            "http-request redirect code 301 location %[{lookup}] if {{ {lookup} -m found }}"
        );
        let proxy = serve("links.haproxy", &map, &["--status", "301"]);
        assert_agree(&Peer::haproxy(&map, &redirect), &proxy, &rules, false);
    }
}

/// The parts of the configuration that a map's opening comment gives.
fn configuration(map: &str) -> Vec<String> {
    let mut parts: Vec<String> = Vec::new();
    for line in map.lines().map_while(|line| line.strip_prefix("# ")) {
        match line.starts_with(' ') {
            true => *parts.last_mut().unwrap() += &format!("{line}\n"),
            false => parts.push(String::new()),
        }
    }
    parts
}

#[test]
fn a_written_map_answers_as_carom_does_and_reads_back() {
    for (seed, (ignore_case, forward_query)) in (1..).zip([(false, false), (true, true)]) {
        let mut rules = rules(&mut StdRng::seed_from_u64(seed));
        rules.retain(|rule| !(forward_query && rule.target.contains(['?', '#'])));
        let links: Vec<_> = (rules.iter())
            .map(|rule| {
                json!({
                    "host": Some(rule.host).filter(|&host| host != HOSTS[0]),
                    "path": rule.path, "target": rule.target, "status": 301,
                    "ignore_case": ignore_case, "forward_query": forward_query,
                })
            })
            .collect();
        let proxy = Proxy::with_links(&links, &[]);
        for server in ["nginx", "haproxy"] {
            let convert = ["convert", "-", "--to", server];
            let map = run_with_input(&convert, json_lines(&links))
                .success()
                .stdout;
            let peer = match &configuration(&map)[..] {
                [http, server] => Peer::nginx(&map, http, server),
                parts => Peer::haproxy(&map, &parts.concat()),
            };
            assert_agree(&peer, &proxy, &rules, server == "nginx" && !ignore_case);

            let again = serve("map", &map, &["--format", server, "--status", "301"]);
            let mut visitor = again.connect();
            for rule in &rules {
                let path = match (server, ignore_case) {
                    ("haproxy", true) => rule.sent_path.to_ascii_lowercase(),
                    _ => rule.sent_path.clone(),
                };
                let answer = ask(&mut visitor, rule.host, &path);
                assert_eq!(answer, (301, Some(rule.target.clone())), "{path}");
            }
        }
    }
}

#[test]
fn nginx_keys_with_a_query_and_a_default_answer_as_in_nginx() {
    let map = "default /home;\n/p /plain;\n/p?id=7 /seven;\n/P2?id=8&l=en /eight;\n";
    let nginx = Peer::nginx(
        map,
        "map $request_uri $link { include /etc/nginx/links.map; }",
        "absolute_redirect off; if ($link) { return 302 $link; }",
    );
    let proxy = serve("links.nginx", map, &[]);
    for target in [
        "/p",
        "/p?id=7",
        "/P?id=7",
        "/p2?id=8&l=en",
        "/p2",
        "/",
        "/a/b",
    ] {
        assert_eq!(
            proxy.get(target).location(),
            nginx.connect().get(target).location(),
            "{target}"
        );
    }
}
