//! A paste in Chromium.

use super::*;

#[test]
fn a_paste_is_never_run_as_html_or_script() {
    let (site, mut browser) = (Site::start(), Browser::start());
    let witness = Mock::start(|_| Response::new(404));
    let markup = format!(
        "<!doctype html></title></span></pre><script>window.ran = 1</script>\n\n\
         <img src={}/seen onerror='window.ran = 1'><svg onload='window.ran = 1'> &lt;",
        witness.url()
    );
    let title = "</title><script>window.ran = 1</script>";
    let paste = site.paste(json!({"text": markup, "title": title}));
    let is_inert = "!window.ran && !document.querySelector('script, img, svg')";
    let shown = "document.querySelector('pre').textContent";

    browser.open(&(site.reader.url() + &paste.page));
    assert_eq!(browser.eval(is_inert), true);
    assert_eq!(browser.eval(shown), format!("{markup}\n"));
    assert_eq!(browser.eval("document.title"), title);
    assert_eq!(browser.errors(), [""; 0]);
    // Even markup that got past the escaping would not run.
    let inject = "const script = document.createElement('script');
        script.text = 'window.ran = 1'; document.body.append(script); !window.ran";
    assert_eq!(browser.eval(inject), true);

    // Not `open`, which needs a page that can run its callback.
    let raw = site.reader.url() + &paste.raw;
    browser.call("Page.navigate", json!({"url": raw}));
    browser.wait_until("document.contentType == 'text/plain' && document.readyState == 'complete'");
    assert_eq!(browser.eval(is_inert), true);
    assert_eq!(browser.eval(shown), markup);
    assert_eq!(browser.eval("window.origin"), "null");
    assert!(witness.requests().is_empty());

    let script = site.paste(json!({"text": "window.ran = 1"}));
    let host = format!(
        "<script src={}{} onerror='window.refused = true'></script>",
        site.reader.url(),
        script.raw
    );
    witness.script(move |_| {
        let page = Response::new(200).with_header("content-type", "text/html");
        page.with_body(host.clone())
    });
    browser.open(&witness.url());
    assert_eq!(browser.eval("window.refused && !window.ran"), true);
}

#[test]
fn a_reader_finds_a_line_and_links_to_it() {
    let (site, mut browser) = (Site::start(), Browser::start());
    let lines = (1..=5200).map(|n| format!("line {n} {}\n", "wide".repeat(n % 50 / 49 * 60)));
    let paste = site.paste(json!({"text": lines.collect::<String>()}));
    let page = site.reader.url() + &paste.page;
    browser.open(&page);
    browser.eval("document.querySelector('input').focus()");
    browser.type_text("5100");
    browser.submit();
    let number = "getComputedStyle(document.querySelector('#L5100 a'), '::before').content";
    assert_eq!(browser.eval(number), "\"5100\"");
    browser.eval("document.querySelector('#L5100 a').click()");
    let link = browser.url();
    assert_eq!(link, format!("{page}?line=5100#L5100"));

    browser.open("about:blank");
    browser.open(&link);
    assert_eq!(
        browser.eval("document.querySelector(':target').textContent"),
        "line 5100 "
    );
    let is_in_view = "(top => top > 0 && top < innerHeight)(L5100.getBoundingClientRect().top)";
    assert_eq!(browser.eval(is_in_view), true);
    assert_eq!(
        browser.eval("document.documentElement.scrollWidth <= innerWidth"),
        true
    );
    assert_eq!(browser.errors(), [""; 0]);
}
