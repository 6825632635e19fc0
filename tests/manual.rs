//! The command line's edges, the ready-made flows and the generated page of the manual.

use serde_json::json;

use crate::assert_has;
use crate::support::{Project, Ran, Server, rss};

#[test]
fn the_node_reference_is_current() {
    let page = Project::new().tadka(&["nodes", "--markdown"]).stdout;
    assert!(page == include_str!("../docs/nodes.md"), "run `make docs`");
}

#[test]
fn nodes_are_listed_and_explained() {
    let project = Project::new();
    assert_has!(project.tadka(&["nodes"]).stdout, "write_file", "Writes the items to a file.");
    assert_has!(project.tadka(&["nodes", "http"]).stdout, "allow_private", "type = \"http\"");
    assert_eq!(project.tadka(&["nodes", "if", "--json"]).json()["ports"], json!(["true", "false"]));
}

#[test]
fn bad_usage_exits_with_2_and_says_why() {
    let project = Project::with(&[]);
    for (arguments, why) in [
        (&["nodes", "htp"][..], "`http`?"),
        (&["chek"], "`check`?"),
        (&["run"], "<FLOW>"),
        (&["run", "gone.toml"], "no file"),
        (&["resume", "9"], "no run 9"),
    ] {
        let ran = project.tadka(arguments);
        assert_eq!((ran.code, ran.stdout.as_str()), (2, ""));
        assert_has!(ran.stderr, why);
    }
    assert_has!(
        Ran::of(project.spawn(&["run", "flow.toml", "--input", "-"], "{\n\"a\": }")).stderr,
        "standard input",
        "line 2"
    );
}

#[test]
fn every_ready_made_flow_checks() {
    let folder = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("flows");
    for flow in folder
        .read_dir()
        .unwrap()
        .map(|entry| entry.unwrap().path())
        .filter(|path| path.extension().is_some_and(|extension| extension == "toml"))
    {
        assert_eq!(Project::new().tadka(&["check", flow.to_str().unwrap()]).code, 0, "{flow:?}");
    }
}

#[test]
fn the_first_flow_works_offline() {
    let project = Project::new();
    project.write("flow.toml", include_str!("../flows/big-orders.toml"));
    project.write("orders.csv", include_str!("../flows/orders.csv"));
    let held = project.dry(json!({})).held("body");
    project.run(json!({})).ok();
    assert_eq!(held, json!([project.read("out/big-orders.csv"), "3 small orders came to 40.5."]));
    assert_has!(project.read("out/big-orders.csv"), "total\n1046,Wedding party,Vegetable biryani,12.5,40,500\n");
}

#[test]
fn the_feed_flow_posts_each_release_once() {
    let (feed, chat, project) = (
        Server::giving(
            rss(&["Announcing 1", "Survey", "Announcing 2"])
                .replace("<guid>", "<link>http://example.com/</link><guid>"),
        ),
        Server::sink(),
        Project::new(),
    );
    project.write(
        "flow.toml",
        include_str!("../flows/feed-to-chat.toml")
            .replace("https://blog.rust-lang.org", &feed.url(""))
            .replace("https://chat.example.com", &chat.url("")),
    );
    project.set_secret("CHAT", "a-token");
    assert_eq!([(); 2].map(|()| project.run(json!({})).code), [0; 2]);
    assert_eq!(chat.received("text"), json!(["Announcing 1 http://example.com/", "Announcing 2 http://example.com/"]));
    assert_eq!(chat.requests()[0].header("authorization"), Some("Bearer a-token"));
}
