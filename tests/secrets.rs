//! A secret goes where it is meant to, and shows nowhere.

use serde_json::json;

use crate::assert_has;
use crate::support::{Answer, Project, Server};

/// `CORE` survives every escaping, and the rest makes each of them differ.
const VALUE: &str = "zq7xk9w2 /+\"é&-long-enough-to-be-cut-short-in-a-message-that-quotes-it";
const CORE: &str = "zq7xk9w2";
/// `user:` and the value, in base64.
const IN_BASE64: &str =
    "dXNlcjp6cTd4azl3MiAvKyLDqSYtbG9uZy1lbm91Z2gtdG8tYmUtY3V0LXNob3J0LWluLWEtbWVzc2FnZS10aGF0LXF1b3Rlcy1pdA==";

fn project_with_secret(nodes: &[(&str, &str, &str)]) -> Project {
    let project = Project::with(nodes);
    project.set_secret("KEY", VALUE);
    project
}

#[test]
fn a_secret_is_sent_but_never_shown_or_stored() {
    let echo = Server::new(|request| match request.path.starts_with("/fails") {
        true => Answer::status(400).with_body(format!("bad key in {}", request.path)),
        false => Answer::json(json!({ "path": request.path, "body": request.body, "basic": IN_BASE64 })),
    });
    let project = project_with_secret(&[
        (
            "post",
            "http",
            &format!("url = '{}?k={{{{ secrets.KEY }}}}'\njson.key = '{{{{ secrets.KEY }}}}'", echo.url("/")),
        ),
        (
            "file",
            "write_file",
            "input = 'start'\npath = 'plain/{{ secrets.KEY }}'\ntext = '{{ secrets.KEY }}'\non_error = 'route'",
        ),
        ("quotes", "set", "input = 'start'\nfields.x = '{{ secrets.KEY > 1 }}'\non_error = 'skip'"),
        (
            "fails",
            "http",
            &format!("input = 'start'\nurl = '{}?k={{{{ secrets.KEY }}}}'\non_error = 'route'", echo.url("/fails")),
        ),
    ]);
    project.write("plain", "");
    let runs = [
        project.dry(json!({})),
        project.run(json!({})),
        project.tadka(&["run", "flow.toml", "--dry-run"]),
        project.tadka(&["secret", "list"]),
    ];
    assert_eq!(runs[0].held("body")[0], json!({ "key": "<secret KEY>" }));
    assert_eq!(echo.requests().iter().find(|request| request.method == "POST").unwrap().json()["key"], VALUE);
    let stored = project.files().into_values().map(String::from_utf8_lossy_owned);
    for text in runs.into_iter().map(|ran| ran.stdout + ran.stderr.as_str()).chain(stored) {
        assert!(!text.contains(CORE) && !text.contains(&IN_BASE64[8..24]), "{text}");
    }
}

#[test]
fn a_secret_does_not_follow_a_redirect_to_another_host() {
    let other = Server::sink();
    let target = other.url("/").replace("127.0.0.1", "localhost");
    let first = Server::new(move |_| Answer::status(307).header("location", &target));
    let headers = "headers = { Authorization = 'Bearer {{ secrets.KEY }}', X-Api-Key = '{{ secrets.KEY }}', X-Odd = '{{ secrets.KEY }}', Accept = 'text/plain' }";
    project_with_secret(&[("get", "http", &format!("url = '{}'\n{headers}", first.url("/")))]).run(json!({})).ok();
    let arrived = &other.requests()[0];
    assert!(format!("{:?}", first.requests()[0]).contains(CORE) && !format!("{arrived:?}").contains(CORE));
    assert_eq!(arrived.header("accept"), Some("text/plain"));

    let in_body = project_with_secret(&[(
        "post",
        "http",
        &format!("url = '{}'\njson.key = '{{{{ secrets.KEY }}}}'", first.url("/")),
    )]);
    assert_has!(in_body.run(json!({})).failure_at("post"), "redirected", "secret KEY");
    assert_eq!(other.requests().len(), 1);
}

#[test]
fn a_host_from_data_gets_a_secret_only_if_it_is_bound_to_it() {
    let server = Server::sink();
    let project = project_with_secret(&[
        ("copy", "set", "fields.key = '{{ secrets.KEY }}'"),
        ("get", "http", "url = '{{ item.url }}'\nquery.key = '{{ item.key }}'\nallow_private = true"),
    ]);
    let input = json!({ "url": server.url("/") });
    assert_has!(project.run(input.clone()).failure_at("get"), "tadka secret bind KEY 127.0.0.1");
    assert!(server.requests().is_empty());
    assert_eq!(project.tadka(&["secret", "bind", "KEY", "127.0.0.1"]).code, 0);
    project.run(input).ok();
    assert_has!(server.requests()[0].path, CORE);
}

#[test]
fn a_bound_secret_goes_nowhere_else() {
    let server = Server::sink();
    let project = project_with_secret(&[(
        "get",
        "http",
        &format!("url = '{}'\nheaders.A = '{{{{ secrets.KEY }}}}'", server.url("/")),
    )]);
    project.tadka(&["secret", "bind", "KEY", "*.example.com"]);
    assert_has!(project.run(json!({})).failure_at("get"), "not bound");
    let store = project.home().join("secrets.json");
    std::fs::write(&store, std::fs::read_to_string(&store).unwrap().replace("*.example.com", "127.0.0.1")).unwrap();
    assert_has!(project.run(json!({})).failure_at("get"), "changed outside Tadka");
    assert!(server.requests().is_empty());
}

#[test]
fn a_missing_secret_stops_the_run_before_anything_is_sent() {
    let sink = Server::sink();
    let project = project_with_secret(&[
        ("first", "http", &sink.post()),
        ("second", "http", &format!("{}\nheaders.A = '{{{{ secrets.KEYS }}}}'", sink.post())),
    ]);
    assert_has!(project.run(json!({})).failure_at("second"), "KEYS is not set", "did you mean KEY?");
    assert!(sink.requests().is_empty());
}

#[test]
fn secrets_are_listed_and_removed_and_kept_from_other_users() {
    let project = project_with_secret(&[]);
    assert!(project.tadka(&["secret", "list"]).stdout.starts_with("KEY\t"));
    #[cfg(unix)]
    for file in ["", "master.key", "secrets.json"] {
        assert_eq!(
            std::os::unix::fs::MetadataExt::mode(&project.home().join(file).metadata().unwrap()) & 0o077,
            0,
            "{file}"
        );
    }
    assert_eq!(project.tadka(&["secret", "set", "EMPTY"]).code, 2);
    assert_eq!([0, 1].map(|_| project.tadka(&["secret", "remove", "KEY"]).code), [0, 2]);
    assert_eq!(project.tadka(&["secret", "list"]).stdout, "");
}
