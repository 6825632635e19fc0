//! Reading feeds as they really are.

use std::path::Path;

use serde_json::{Value, json};

use crate::assert_has;
use crate::support::{Answer, Project, Ran, Server, rss};

fn read(server: &Server) -> Ran {
    Project::with(&[("feed", "feed", &format!("url = '{}'", server.url("/feed")))]).dry(json!({}))
}

fn first_entry(feed: impl Into<Vec<u8>>) -> Value {
    read(&Server::giving(feed)).output("feed")[0].clone()
}

fn in_rss(entry: &str) -> String {
    format!("<rss version='2.0'><channel><item>{entry}</item></channel></rss>")
}

#[test]
fn every_public_sample_gives_its_expected_values() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../shared/feeds");
    let Ok(expected) = std::fs::read(folder.join("expected.json")) else {
        return eprintln!("skipped: the public sample feeds are not in ../shared/feeds");
    };
    for (name, expected) in serde_json::from_slice::<serde_json::Map<_, _>>(&expected).unwrap() {
        let server = Server::giving(std::fs::read(folder.join(&name)).unwrap());
        let entries = read(&server).output("feed");
        assert_eq!(entries.as_array().unwrap().len(), expected["entry_count"], "{name}");
        for field in ["title", "link", "published"] {
            if let Some(value) = expected[format!("first_{field}")].as_str() {
                assert_eq!(entries[0][field], value.replace("{base}", &server.url("")), "{name}");
            }
        }
    }
}

#[test]
fn an_entry_has_every_field_from_a_file_beside_the_flow() {
    let project = Project::with(&[("feed", "feed", "url = 'news.xml'")]);
    let entry = "<id>a</id><title type='html'>Dal &amp;amp; &lt;b>rice&lt;/b></title><link rel='edit' href='http://example.com/edit'/><link href='http://example.com/a'/>
        <link rel='enclosure' href='http://example.com/a.mp3' type='audio/mpeg' length='5'/><published>2026-01-02T03:04:05+01:00</published><summary/><content>Hot</content>";
    project.write("news.xml", format!("<feed xmlns='http://www.w3.org/2005/Atom'><title>News</title><author><name>Kitchen</name></author><entry>{entry}</entry></feed>"));
    let expected = json!([{
        "id": "a", "title": "Dal & rice", "link": "http://example.com/a", "published": "2026-01-02T02:04:05Z", "updated": null, "summary": null, "content": "Hot",
        "author": "Kitchen", "enclosures": [{ "url": "http://example.com/a.mp3", "type": "audio/mpeg", "length": 5 }], "feed": { "title": "News", "url": "news.xml" },
    }]);
    assert_eq!(project.dry(json!({})).output("feed"), expected);
}

#[test]
fn sloppy_feeds_are_read() {
    let utf16: Vec<u8> =
        format!("\u{feff}<?xml version='1.0' encoding='UTF-16'?>{}", in_rss("<title>é &amp; b</title>"))
            .encode_utf16()
            .flat_map(u16::to_le_bytes)
            .collect();
    for feed in [
        in_rss("<title>&eacute; & b\u{b}</title>").into_bytes(),
        format!("\n\n<?xml version='1.0'?><!DOCTYPE rss>{}<!-- cached --> junk", in_rss("<title><![CDATA[ é & b ]]></title>")).into_bytes(),
        in_rss("<title>é &amp; b</title>").replace("'2.0'", "'0.94' xmlns='http://backend.userland.com/rss2'").into_bytes(),
        br#"{"version": 1, "items": [{"id": 5, "title": "\u00e9 & b", "attachments": [{"url": "http://example.com/a"}]}]}"#.to_vec(),
        "<feed version='0.3' xmlns='http://purl.org/atom/ns#'><entry><title type='text/plain'>é &amp; b</title></entry></feed>".into(),
        in_rss("<title>é <b>&amp;</b> b</title><description>a<br>b</description>").into_bytes(),
        in_rss("<title><![CDATA[&#233; &amp; b]]></title>").into_bytes(),
        utf16,
    ] {
        assert_eq!(first_entry(feed.clone())["title"], "é & b", "{}", String::from_utf8_lossy(&feed));
    }
    assert_eq!(first_entry(in_rss("<guid isPermaLink='false'>http://example.com/a</guid>"))["link"], Value::Null);
}

#[test]
fn dates_are_read_in_any_spelling_and_never_guessed() {
    let spellings = [
        "Fri, 13 Mar 2026 15:04:00 GMT",
        "Monday, 13 March 26 16:04 +0100",
        "March 13, 2026 10:04 AM EST",
        "Fri Mar 13 15:04:00 UTC 2026",
        "2026-03-13T20:34+05:30",
        "2026-03-13 15:04:00",
        "mar, 13 mar 2026 16:04:00 CET",
        "Fr., 13 Mär 2026 17:04:00 GMT+2",
        "13.03.2026 15:04",
        "03/13/2026 3:04 pm",
    ];
    let items: String = spellings
        .iter()
        .chain(&["01/02/2026", "soon"])
        .map(|date| format!("<item><pubDate>{date}</pubDate></item>"))
        .collect();
    let expected: Value =
        spellings.iter().map(|_| json!("2026-03-13T15:04:00Z")).chain([Value::Null, Value::Null]).collect();
    assert_eq!(
        read(&Server::giving(format!("<rss><channel>{items}</channel></rss>"))).column("feed", "published"),
        expected
    );
}

#[test]
fn what_is_not_a_feed_is_an_error_that_says_what_it_is() {
    let page = Server::giving(
        "<!DOCTYPE html><html><head><link href=/real.xml rel=alternate type=\"application/rss+xml\"><body>Log in<br>",
    );
    assert_has!(read(&page).failure_at("feed"), "web page", &page.url("/real.xml"));
    let too_deep = format!("<rss>{}", "<a>".repeat(100_000));
    for (body, why) in [
        ("", "empty"),
        ("Too busy", "Too busy"),
        ("<error/>", "<error>"),
        ("{\"error\": 1}", "not a JSON Feed"),
        (&rss(&["a", "b"])[..150], "line 1"),
        (&too_deep, "levels deep"),
    ] {
        assert_has!(read(&Server::giving(body)).failure_at("feed"), why);
    }
}

#[test]
fn of_several_feeds_one_that_fails_is_reported_and_the_others_go_on() {
    let server =
        Server::new(|request| if request.path == "/up" { Answer::body(rss(&["a"])) } else { Answer::status(503) });
    let run = |paths: [&str; 2]| {
        Project::with(&[("feed", "feed", &format!("url = {:?}", paths.map(|path| server.url(path))))]).run(json!({}))
    };
    let ran = run(["/down", "/up"]);
    assert_eq!(ran.column("feed", "title"), json!(["a"]));
    assert_has!(ran.stderr, "/down answered 503");
    assert_has!(run(["/down", "/gone"]).failure_at("feed"), "503");
}

#[test]
fn no_damage_to_a_feed_causes_a_panic() {
    let whole = rss(&["a &amp; b", "<![CDATA[c]]>"]);
    let random = &mut fastrand::Rng::with_seed(7);
    let project = Project::with(&[("feed", "feed", "url = 'feeds/{{ item.n }}.xml'\non_error = 'route'")]);
    for n in 0..500 {
        let mut feed = whole.clone();
        let start = random.usize(..feed.len());
        feed.replace_range(
            start..feed.len().min(start + random.usize(..9)),
            random.choice(["<", ">", "&", "é", "<item/>", "]]>", "99999999999", "<entry>", "'", ":"]).unwrap(),
        );
        project.write(&format!("feeds/{n}.xml"), feed);
    }
    let output = project.dry((0..500).map(|n| json!({ "n": n })).collect()).output("feed");
    let failed = output.as_array().unwrap().iter().filter(|item| item["error"].is_object()).count();
    assert!((100..500).contains(&failed), "{failed}");
}
