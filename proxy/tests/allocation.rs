//! A hit allocates nothing. This runs a real worker, on a real socket, under a counting allocator.

use std::alloc::{GlobalAlloc, Layout, System};
use std::io::{Read, Write};
use std::net::TcpStream;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use carom_link::Link;
use carom_proxy::{
    Balancers, Beginning, ClickDestination, ClicksConfig, Config, Front, Proxy, VisitorKey,
};
use carom_table::Builder;
use serde_json::json;

const LINKS: usize = 5000;
const FIELDS: &str = "User-Agent: Mozilla/5.0\r\nReferer: https://a.example/b\r\nX-Forwarded-For: 192.0.2.1\r\nCountry: SE\r\n";

/// Allocations by workers.
static ALLOCATIONS: AtomicUsize = AtomicUsize::new(0);

struct Counting;

#[global_allocator]
static ALLOCATOR: Counting = Counting;

#[expect(unsafe_code, reason = "an allocator cannot be written without it")]
// SAFETY: every call goes to the system's allocator unchanged.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // The kernel is asked, since the standard library may allocate to name a thread.
        let mut name = [0u8; 16];
        // SAFETY: a thread's name has at most 16 bytes.
        unsafe { libc::prctl(libc::PR_GET_NAME, name.as_mut_ptr()) };
        ALLOCATIONS.fetch_add(name.starts_with(b"carom-worker").into(), SeqCst);
        // SAFETY: the caller upholds the same contract.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        // SAFETY: the caller upholds the same contract.
        unsafe { System.dealloc(pointer, layout) }
    }
}

fn start(clicks: Option<ClicksConfig>) -> Proxy {
    let mut builder = Builder::default();
    let special = [
        json!({"path": "/query", "if_query": "id=7&q=a b", "target": "/to", "forward_query": true}),
        json!({"path": "/menü", "host": "*.example", "ignore_case": true, "target": "/to"}),
        json!({"path": "/cached", "target": "/to", "max_age": 60, "edge_max_age": 600, "expires_at": 9_999_999_999u64}),
    ];
    for link in (0..LINKS)
        .map(|n| json!({"path": format!("/{n}"), "target": "https://example.com/"}))
        .chain(special)
    {
        builder.push(serde_json::from_value::<Link>(link).unwrap().view());
    }
    let any_port = "127.0.0.1:0".parse().unwrap();
    let config = Config {
        listen: any_port,
        front: Front {
            balancers: Balancers {
                trusted: vec!["127.0.0.1".parse().unwrap()],
                ..Balancers::default()
            },
            ..Front::default()
        },
        admin: any_port,
        certificates: None,
        admin_tls: false,
        workers: 1.try_into().unwrap(),
        pin: Some(false),
        hot_links: 1024,
        listen_tls: None,
        state: None,
        memory_max: None,
        token: None,
        origin: None,
        clicks,
        snapshot_bytes_max: 0,
        release_memory: || {},
    };
    let mut beginning = Beginning::gather(&config).unwrap();
    beginning.set_links(builder.finish());
    Proxy::start(config, beginning).unwrap()
}

fn visit(visitor: &mut TcpStream, urls: impl Iterator<Item = String>) {
    for url in urls {
        visitor
            .write_all(
                format!("GET {url} HTTP/1.1\r\nHost: S.Example:80\r\n{FIELDS}\r\n").as_bytes(),
            )
            .unwrap();
        let mut answer = [0; 512];
        let length = visitor.read(&mut answer).unwrap();
        assert!(
            answer.starts_with(b"HTTP/1.1 302") && answer[..length].ends_with(b"\r\n\r\n"),
            "{url}"
        );
    }
}

#[tokio::test]
async fn a_hit_allocates_nothing_with_clicks_off_or_on() {
    assert_hits_allocate_nothing(&start(None));

    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("clicks.jsonl");
    let proxy = start(Some(ClicksConfig {
        destination: ClickDestination::File(file.clone()),
        trust: Default::default(),
        visitor_key: VisitorKey::random(),
        countries: None,
        country_header: Some("country".parse().unwrap()),
        backlog_bytes: u64::MAX,
        flush_timeout: std::time::Duration::from_secs(60),
    }));
    assert_hits_allocate_nothing(&proxy);
    proxy.stop().await;
    let clicks = std::fs::read_to_string(file).unwrap();
    assert_eq!(clicks.matches(r#""country":"SE""#).count(), LINKS + 1500);
}

/// Enough of them to fill and hand over several buffers of clicks.
fn assert_hits_allocate_nothing(proxy: &Proxy) {
    let mut visitor = TcpStream::connect(proxy.address()).unwrap();
    let special = || {
        [
            "/0",
            "/0/",
            "/query?q=a+b&utm=1&id=7",
            "/MEN%c3%bc",
            "/cached",
        ]
        .map(String::from)
        .into_iter()
    };
    // Buffers reach their size.
    visit(&mut visitor, special().cycle().take(500));

    let before = ALLOCATIONS.load(SeqCst);
    assert!(before > 0, "the allocator must see the worker");
    visit(&mut visitor, (0..LINKS).map(|n| format!("/{n}")));
    visit(&mut visitor, special().cycle().take(1000));
    assert_eq!(ALLOCATIONS.load(SeqCst) - before, 0);
}
