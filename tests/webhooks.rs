//! Webhooks: what they take, whom from, and what they answer.

use std::io::{Read, Write};

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use hmac::{Hmac, KeyInit, Mac};
use serde_json::{Value, json};

use crate::assert_has;
use crate::support::{Answer, Answered, Project, Server, eventually, triggered};

const ECHO: (&str, &str, &str) = ("echo", "respond", "json = '{{ item }}'");

fn hook(settings: &str, nodes: &[(&str, &str, &str)]) -> Project {
    Project::started_by("webhook", &format!("path = 'in'\n{settings}"), nodes)
}

#[test]
fn each_kind_of_body_becomes_a_value() {
    let project = hook("", &[ECHO]);
    let host = project.serve(&["flow.toml"]);
    let multipart = b"--b\r\nContent-Disposition: form-data; name=\"say\"\r\n\r\nhi\r\n--b\r\nContent-Disposition: form-data; name=\"up\"; filename=\"a.png\"\r\nContent-Type: image/png\r\n\r\n\xff\x00\r\n--b--\r\n";
    let png = |name: Value| json!({ "name": name, "type": "image/png", "bytes": 2, "base64": "/wA=" });
    for (content_type, bytes, expected) in [
        ("application/json; charset=utf-8", &b"{\"id\": 18446744073709551615}"[..], json!({ "id": u64::MAX })),
        ("application/vnd.api+json", b"[1]", json!([1])),
        ("application/json", b"", Value::Null),
        ("application/x-www-form-urlencoded", b"a=1+%C3%A9&b=x&b=y", json!({ "a": "1 é", "b": ["x", "y"] })),
        ("application/x-www-form-urlencoded", b"{\"from\": \"curl\"}", json!({ "from": "curl" })),
        ("text/plain; charset=latin1", b"caf\xe9", json!("café")),
        ("image/png", b"\xff\x00", png(Value::Null)),
        ("multipart/form-data; boundary=b", multipart, json!({ "say": "hi", "up": png(json!("a.png")) })),
    ] {
        let item = host.send("in?q=a%26b", &[("content-type", content_type), ("X-Table", "4")], bytes).json();
        assert_eq!(
            (&item["body"], &item["query"], &item["headers"]["x-table"]),
            (&expected, &json!({ "q": "a&b" }), &json!("4"))
        );
    }
}

#[test]
fn a_received_file_is_written_byte_for_byte() {
    let project =
        hook("", &[("save", "write_file", "path = 'a.png'\nfile = '{{ item.body }}'"), ("done", "respond", "")]);
    assert_eq!(project.serve(&["flow.toml"]).send("in", &[("content-type", "image/png")], *b"\xff\x00\n").status, 200);
    assert_eq!(std::fs::read(project.path("a.png")).unwrap(), b"\xff\x00\n");
}

#[test]
fn the_answer_is_what_respond_says_or_how_the_run_went() {
    let project = hook(
        "",
        &[
            ("some", "filter", "condition = '10 / item.body.n > 1'"),
            (
                "page",
                "respond",
                "status = 201\nheaders = { Content-Type = 'text/html', X-N = '{{ item.body.n }}' }\ntext = '<p>{{ item.body.say }}'",
            ),
        ],
    );
    project.write("plain.toml", triggered("webhook", "path = 'plain'", &[]));
    let host = project.serve(&["flow.toml", "plain.toml"]);
    let page = host.post("in", json!({ "n": 1, "say": "<b>" }));
    assert_eq!((page.status, page.body.as_str(), page.headers["x-n"].to_str().unwrap()), (201, "<p>&lt;b&gt;", "1"));
    assert_eq!([100, 0].map(|n| host.post("in", json!({ "n": n })).status), [204, 500]);
    let accepted = host.post("plain", json!({}));
    assert_eq!((accepted.status, accepted.json()), (202, json!({ "id": "4" })));
}

#[test]
fn bad_requests_get_their_status_and_start_no_run() {
    let project = hook("max_size = '1 kB'", &[]);
    let host = project.serve(&["flow.toml"]);
    let broken = host.send("in", &[("content-type", "application/json")], "{\"a\": ");
    assert_eq!(broken.status, 400);
    assert_has!(broken.body, "line 1");
    assert_eq!(host.send("in", &[("content-type", "multipart/form-data; boundary=b")], "--b\r\nbroken").status, 400);
    for (method, path, status) in
        [("POST", "/hooks/other", 404), ("GET", "/", 404), ("POST", "/in", 404), ("GET", "/hooks/in", 405)]
    {
        assert_eq!(Answered::to(method, &host.url(path), &[], Vec::new()).status, status, "{path}");
    }
    // Neither body is ever sent in full, so the refusal cannot have waited for it.
    for rest in [
        "Content-Length: 200000000\r\n\r\n".to_owned(),
        format!("Transfer-Encoding: chunked\r\n\r\n7d0\r\n{}\r\n", "x".repeat(2_000)),
    ] {
        let mut connection = std::net::TcpStream::connect(host.url("").trim_start_matches("http://")).unwrap();
        write!(connection, "POST /hooks/in HTTP/1.1\r\nHost: localhost\r\n{rest}").unwrap();
        let mut start = [0; 12];
        connection.read_exact(&mut start).unwrap();
        assert_eq!(&start, b"HTTP/1.1 413");
    }
    assert!(project.runs().is_empty());
}

#[test]
fn a_hook_with_no_auth_answers_only_local_programs() {
    let project = hook("", &[]);
    project.write("public.toml", triggered("webhook", "path = 'open'\nauth = 'public'", &[]));
    let host = project.serve(&["flow.toml", "public.toml"]);
    for header in [
        ("origin", "https://example.com"),
        ("origin", "null"),
        ("host", "example.com"),
        ("x-forwarded-for", "127.0.0.1"),
        ("forwarded", "for=x"),
        ("sec-fetch-site", "cross-site"),
    ] {
        assert_eq!(["in", "open"].map(|path| host.send(path, &[header], "").status), [403, 202], "{header:?}");
    }
    assert_eq!(host.send("in", &[("origin", "http://localhost:3000")], "").status, 202);
}

fn mac(key: &[u8], signed: String) -> Vec<u8> {
    Hmac::<sha2::Sha256>::new_from_slice(key).unwrap().chain_update(signed).finalize().into_bytes().to_vec()
}

/// The headers that each kind of sender puts on this body.
fn credentials(auth: &str, secret: &str, body: &str, time: i64) -> Vec<(&'static str, String)> {
    let in_hex = |before: String| hex::encode(mac(secret.as_bytes(), format!("{before}{body}")));
    match auth {
        "bearer" => vec![("authorization", format!("Bearer {secret}")), ("idempotency-key", "e1".into())],
        "basic" => {
            vec![("authorization", format!("Basic {}", STANDARD.encode(secret))), ("idempotency-key", "e1".into())]
        }
        "github" => vec![
            ("x-hub-signature-256", format!("sha256={}", in_hex(String::new()))),
            ("x-github-delivery", "e1".into()),
        ],
        "stripe" => vec![("stripe-signature", format!("t={time},v1=00,v1={},v0=00", in_hex(format!("{time}."))))],
        "slack" => vec![
            ("x-slack-signature", format!("v0={}", in_hex(format!("v0:{time}:")))),
            ("x-slack-request-timestamp", time.to_string()),
        ],
        _ => {
            let signature = STANDARD.encode(mac(&STANDARD.decode(&secret[6..]).unwrap(), format!("e1.{time}.{body}")));
            vec![
                ("webhook-id", "e1".into()),
                ("webhook-timestamp", time.to_string()),
                ("webhook-signature", format!("v1,AAAA v1,{signature}")),
            ]
        }
    }
}

#[test]
fn only_a_sender_that_knows_the_secret_starts_a_run_and_a_redelivery_starts_none() {
    const SECRET: &str = "whsec_c2VjcmV0IGtleSAx";
    // Its odd spacing is part of what is signed.
    let body = "{ \"id\":\"e1\",  \"event_id\":\"e1\" }";
    for auth in ["bearer", "basic", "github", "stripe", "slack", "standard"] {
        let project = hook(&format!("auth = '{auth}'\nsecret = '{{{{ secrets.HOOK }}}}'"), &[]);
        project.set_secret("HOOK", SECRET);
        let deliver = |host: &crate::support::Serving, secret: &str, sent: &str, age: i64| {
            let headers = credentials(auth, secret, body, chrono::Utc::now().timestamp() - age);
            let headers: Vec<_> = headers
                .iter()
                .map(|(name, value)| (*name, value.as_str()))
                .chain([("content-type", "application/json"), ("x-forwarded-for", "x")])
                .collect();
            host.send("in", &headers, sent).status
        };
        let host = project.serve(&["flow.toml"]);
        assert_eq!([host.send("in", &[], body).status, deliver(&host, "whsec_b3RoZXI=", body, 0)], [401; 2], "{auth}");
        if !matches!(auth, "bearer" | "basic") {
            assert_eq!(deliver(&host, SECRET, &body.replace(' ', ""), 0), 401, "{auth}");
        }
        if matches!(auth, "stripe" | "slack" | "standard") {
            assert_eq!(deliver(&host, SECRET, body, 400), 401, "{auth}");
        }
        assert_eq!([(); 2].map(|()| deliver(&host, SECRET, body, 10)), [202; 2], "{auth}");
        drop(host);
        assert_eq!(deliver(&project.serve(&["flow.toml"]), SECRET, body, 0), 202, "{auth}");
        assert_eq!(project.runs().len(), 1, "{auth}");
        assert!(
            project.files().into_values().all(|bytes| !String::from_utf8_lossy(&bytes).contains(&SECRET[6..])),
            "{auth}"
        );
    }
}

#[test]
fn githubs_own_example_is_accepted_and_slacks_challenge_is_echoed() {
    let project = hook("auth = 'github'\nsecret = 'HOOK'", &[]);
    project.write("slack.toml", triggered("webhook", "path = 'slack'\nauth = 'slack'\nsecret = 'HOOK'", &[]));
    let secret = "It's a Secret to Everybody";
    project.set_secret("HOOK", secret);
    let host = project.serve(&["flow.toml", "slack.toml"]);
    let signature = "sha256=757107ea0eb2509fc211221cce984b8a37570b6d7586c22c46f4379c8b043e17";
    assert_eq!(host.send("in", &[("x-hub-signature-256", signature)], "Hello, World!").status, 202);
    let body = r#"{"type": "url_verification", "challenge": "abc"}"#;
    let signed = credentials("slack", secret, body, chrono::Utc::now().timestamp());
    assert_eq!(
        host.send("slack", &signed.iter().map(|(name, value)| (*name, value.as_str())).collect::<Vec<_>>(), body)
            .json(),
        json!({ "challenge": "abc" })
    );
    assert_eq!(project.runs().len(), 1);
}

#[test]
fn a_redelivery_after_a_500_resumes_the_failed_run() {
    let (first, flaky) =
        (Server::sink(), Server::new(|request| Answer::status(if request.number == 0 { 503 } else { 200 })));
    let project = hook(
        "",
        &[("first", "http", &first.post()), ("flaky", "http", &flaky.post()), ("done", "respond", "status = 201")],
    );
    let host = project.serve(&["flow.toml"]);
    assert_eq!([(); 3].map(|()| host.send("in", &[("idempotency-key", "k")], "").status), [500, 201, 202]);
    assert_eq!((first.requests().len(), flaky.requests().len()), (1, 2));
}

#[test]
fn a_run_that_only_reads_and_answers_is_in_the_history_with_its_reads() {
    let api = Server::sink();
    let project = hook("", &[("get", "http", &format!("url = '{}'", api.url("/"))), ECHO]);
    project.set_secret("UNUSED", "a-secret-of-another-flow");
    let host = project.serve(&["flow.toml"]);
    assert!(
        (0..50).all(|n| host.post("in", json!({ "n": n, "key": "a-secret-of-another-flow" })).json()["body"]["key"]
            == "<secret UNUSED>")
    );
    host.signal("TERM");
    assert_eq!((host.exit_code(), project.runs().len()), (Some(0), 50));
    let last = &project.tadka(&["runs", "50", "--json"]).output("echo")[0];
    assert_eq!(
        (&last["body"]["n"], &last["response"]["body"]["id"], api.requests().len()),
        (&json!(49), &json!(7), 50)
    );
    assert!(project.files().into_values().all(|bytes| !String::from_utf8_lossy(&bytes).contains("of-another")));
}

#[test]
fn a_run_finishes_though_its_sender_hangs_up() {
    let project = hook(
        "",
        &[("slow", "command", "run = ['sh', '-c', 'touch began; until [ -e go ]; do sleep 0.01; done']"), ECHO],
    );
    let host = project.serve(&["flow.toml"]);
    let mut connection = std::net::TcpStream::connect(host.url("").trim_start_matches("http://")).unwrap();
    write!(connection, "POST /hooks/in HTTP/1.1\r\nHost: localhost\r\nContent-Length: 0\r\n\r\n").unwrap();
    eventually("the run to begin", || project.path("began").exists());
    drop(connection);
    project.write("go", "");
    project.await_statuses(&["ok"]);
}

#[test]
fn a_flood_a_slow_server_and_an_endless_script_hold_up_no_other_flow() {
    let stuck = Server::new(|_| Answer::never());
    let project = hook("", &[("size", "set", "fields.n = '{{ item.body.text.len() }}'"), ECHO]);
    project.write(
        "flood.toml",
        triggered(
            "webhook",
            "path = 'flood'",
            &[("get", "http", &format!("url = '{}'\ntimeout = '1h'", stuck.url("/")))],
        ),
    );
    project.write(
        "spin.toml",
        triggered("webhook", "path = 'spin'", &[("spin", "script", "code = 'loop {}'\ntimeout = '1h'")]),
    );
    let host = project.serve(&["flow.toml", "flood.toml", "spin.toml"]);
    std::thread::scope(|threads| {
        for _ in 0..16 {
            threads.spawn(|| while host.post("flood", json!({})).status == 202 {});
        }
    });
    let refused = host.post("flood", json!({}));
    assert_eq!((refused.status, refused.headers.contains_key("retry-after")), (503, true));
    assert!((0..20).all(|_| host.post("spin", json!({})).status == 202));
    assert_eq!(host.post("in", json!({ "text": "four" })).json()["n"], 4);
    let queued = project.tadka(&["runs", "--json", "--status", "queued", "--limit", "20000"]).ok();
    assert!((10_000..10_020).contains(&queued.as_array().unwrap().len()));
}
