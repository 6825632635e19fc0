//! The `http` node, and the common settings that bear on requests.

use std::time::Duration;

use serde_json::{Value, json};

use crate::assert_has;
use crate::support::{Answer, Project, Server};

fn http(settings: &str) -> Project {
    Project::with(&[("http", "http", settings)])
}

fn numbered(count: usize) -> Value {
    (0..count).map(|n| json!({ "n": n })).collect()
}

#[test]
fn a_value_is_one_path_segment_and_one_query_value() {
    let server = Server::sink();
    let project = http(&format!(
        "url = '{}/{{{{ item.title }}}}?q={{{{ item.title }}}}'\nquery = {{ tag = '{{{{ item.tags }}}}', n = 5 }}",
        server.url("/find")
    ));
    project.run(json!({ "title": "a&b #1/../x?y", "tags": ["é", "b=c"] })).ok();
    let title = "a%26b%20%231%2F..%2Fx%3Fy";
    assert_eq!(server.requests()[0].path, format!("/find/{title}?q={title}&tag=%C3%A9&tag=b%3Dc&n=5"));
    for other_address in ["..", ".", ""] {
        assert_has!(project.run(json!({ "title": other_address, "tags": [] })).failure_at("http"), "another address");
    }
    assert_eq!(server.requests().len(), 1);
}

#[test]
fn a_line_break_in_a_header_is_an_error_that_names_it() {
    let server = Server::sink();
    let project = http(&format!("{}\nheaders.X-Title = '{{{{ item.title }}}}'", server.post()));
    let input = json!({ "title": "a\r\nX-Admin: yes" });
    for ran in [project.dry(input.clone()), project.run(input)] {
        assert_has!(ran.failure_at("http"), "`X-Title`", "line break");
    }
    assert!(server.requests().is_empty());
}

#[test]
fn each_kind_of_body_keeps_a_value_whole() {
    let title = "He said \"hi\"\n<b>&";
    for (settings, content_type, expected) in [
        (
            "json = { text = '{{ item.title }}', n = 1 }",
            "application/json",
            json!({ "text": title, "n": 1 }).to_string(),
        ),
        (
            "form = { text = '{{ item.title }}' }",
            "application/x-www-form-urlencoded",
            "text=He%20said%20%22hi%22%0A%3Cb%3E%26".into(),
        ),
        ("text = 'Re: {{ item.title }}'", "text/plain; charset=utf-8", format!("Re: {title}")),
        (
            "text = '<p>{{ item.title }}{{ raw(\"<br>\") }}'\nheaders.Content-Type = 'text/html'",
            "text/html",
            "<p>He said &quot;hi&quot;\n&lt;b&gt;&amp;<br>".into(),
        ),
        (
            "text = '[\"{{ item.title }}\",{{ item.title }}]'\nheaders.content-type = 'application/json'",
            "application/json",
            json!([title, title]).to_string(),
        ),
    ] {
        let server = Server::sink();
        http(&format!("url = '{}'\n{settings}", server.url("/"))).run(json!({ "title": title })).ok();
        let request = &server.requests()[0];
        assert_eq!(
            (request.method.as_str(), request.header("content-type"), &request.body),
            ("POST", Some(content_type), &expected)
        );
    }
}

#[test]
fn the_answer_is_added_to_the_item() {
    let as_json = |answer: Answer| answer.header("content-type", "application/json");
    for (answer, body) in [
        (Answer::status(204), Value::Null),
        (as_json(Answer::body("")), Value::Null),
        (Answer::json(json!({ "id": u64::MAX })), json!({ "id": u64::MAX })),
        (Answer::body(b"caf\xe9").header("content-type", "text/plain; charset=ISO-8859-1"), json!("café")),
        (Answer::body(b"\x89PNG").header("content-type", "image/png"), json!({ "bytes": 4 })),
    ] {
        let server = Server::new(move |_| answer.clone().header("X-Page", "2"));
        let item =
            &http(&format!("url = '{}'\ninto = 'got'", server.url("/"))).run(json!({ "kept": 1 })).output("http")[0];
        assert_eq!(
            (&item["kept"], &item["got"]["headers"]["x-page"], &item["got"]["body"]),
            (&json!(1), &json!("2"), &body)
        );
    }
    let server = Server::new(move |_| as_json(Answer::body("<html>Please log in")));
    assert_has!(
        http(&format!("url = '{}'", server.url("/"))).run(json!({})).failure_at("http"),
        "marked as JSON",
        "<html>Please log in"
    );
}

#[test]
fn a_failed_write_stops_the_ones_after_it() {
    let server = Server::new(|request| if request.number == 1 { Answer::status(422) } else { Answer::status(200) });
    assert_has!(http(&server.post()).run(numbered(4)).failure_at("http"), "item 2", "POST http://127.0.0.1", "422");
    assert_eq!(server.received("n"), json!([0, 1]));
}

#[test]
fn a_host_from_data_reaches_no_private_address() {
    let server = Server::sink();
    let port = server.url("").rsplit(':').next().unwrap().to_owned();
    let whole = http("url = '{{ item.url }}'");
    for host in ["127.0.0.1", "localhost", "LOCALHOST", "2130706433", "0x7f.1", "[::ffff:127.0.0.1]", "user@127.0.0.1"]
    {
        assert_has!(whole.dry(json!({ "url": format!("http://{host}:{port}/") })).failure_at("http"), "allow_private");
    }
    let part = http(&format!("url = 'http://{{{{ item.host }}}}:{port}/'"));
    assert_has!(part.run(json!({ "host": "127.0.0.1" })).failure_at("http"), "allow_private");
    assert_has!(part.run(json!({ "host": "x@127.0.0.1" })).failure_at("http"), "host name");
    assert_has!(whole.run(json!({ "url": "file:///flow.toml" })).failure_at("http"), "https://");
    assert!(server.requests().is_empty());
    http("url = '{{ item.url }}'\nallow_private = true").run(json!({ "url": server.url("/") })).ok();
    assert_eq!(server.requests().len(), 1);
}

#[test]
fn reads_overlap_and_keep_their_order() {
    let server = Server::new(|request| {
        if request.path == "/0" { Answer::status(200).after(Duration::from_millis(500)) } else { Answer::status(200) }
    });
    let ran = http(&format!("url = '{}/{{{{ item.n }}}}'", server.url(""))).run(numbered(40));
    assert_eq!(ran.column("http", "n"), (0..40).collect::<Value>());
    let stuck = Server::new(|_| Answer::never());
    for (settings, at_once) in [("", 16), ("concurrency = 3", 3)] {
        let before = stuck.requests().len();
        assert_has!(
            http(&format!("url = '{}'\ntimeout = '2s'\n{settings}", stuck.url("/")))
                .run(numbered(40))
                .failure_at("http"),
            "timed out"
        );
        assert_eq!(stuck.requests().len() - before, at_once);
    }
}

#[test]
fn retries_honour_retry_after_and_happen_only_where_safe() {
    let run = |first: Answer, settings: &str| {
        let server = Server::new(move |request| if request.number == 0 { first.clone() } else { Answer::status(200) });
        (http(&format!("url = '{}'\nretries = 2\n{settings}", server.url("/"))).run(json!({})), server.requests())
    };
    let (ran, requests) = run(Answer::status(429).header("retry-after", "1"), "method = 'POST'");
    assert!(ran.code == 0 && requests[1].at - requests[0].at >= Duration::from_secs(1));
    for (status, settings, tries) in
        [(503, "", 2), (404, "", 1), (500, "method = 'POST'", 1), (500, "method = 'POST'\nidempotent = true", 2)]
    {
        let (ran, requests) = run(Answer::status(status), settings);
        assert_eq!((requests.len(), ran.code), (tries, i32::from(tries == 1)), "{status} {settings}");
    }
}

#[test]
fn a_rate_spaces_requests() {
    let server = Server::sink();
    let started = std::time::Instant::now();
    http(&format!("url = '{}'\nrate = '10/s'", server.url("/"))).run(numbered(5)).ok();
    assert!(server.requests()[4].at - started >= Duration::from_millis(400));
}

#[test]
fn a_write_is_never_quietly_turned_into_a_read_by_a_move() {
    let server = |status| {
        Server::new(move |request| {
            if request.path == "/" { Answer::status(status).header("location", "/new") } else { Answer::status(200) }
        })
    };
    let moved = server(301);
    assert_has!(http(&moved.post()).run(json!({})).failure_at("http"), "has moved", "/new");
    for (status, method) in [(303, "GET"), (307, "POST")] {
        let server = server(status);
        http(&server.post()).run(json!({})).ok();
        assert_eq!(server.requests()[1].method, method);
    }
    let endless = Server::new(|_| Answer::status(302).header("location", "/"));
    assert_has!(http(&format!("url = '{}'", endless.url("/"))).run(json!({})).failure_at("http"), "more than 10 times");
}
