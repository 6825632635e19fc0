//! Editing a flow changes only the lines that it must.

use std::process::Command;

use serde_json::json;
use tadka_flow::{Document, Source};

use crate::support::Project;

fn add(document: &mut Document, type_name: &str, after: Option<&str>) -> String {
    let id = document.add_node(type_name, [document.nodes().len() as f32 * 90.0, type_name.len() as f32]);
    if let Some(after) = after {
        document.wire(&Source::parse(after), &id).unwrap();
        document.set_setting(&id, "condition", Some(&json!("true")));
    }
    id
}

#[test]
fn saving_keeps_comments_line_ends_and_the_byte_order_mark() {
    let text = format!(
        "\u{feff}{}",
        include_str!("../flows/feed-to-chat.toml").replace("1-5\"", "1-5\"  # weekdays").replace('\n', "\r\n")
    );
    let mut document = Document::parse(&text).unwrap();
    assert_eq!(document.text(), text);
    document.set_setting("morning", "cron", Some(&json!("0 10 * * 1-5")));
    assert_eq!(document.text(), text.replace("0 9 * *", "0 10 * *"));
}

#[test]
fn two_branches_that_each_add_a_node_and_move_another_merge() {
    let mut base = Document::default();
    let mut ids = vec![add(&mut base, "manual", None)];
    for _ in 0..3 {
        ids.push(add(&mut base, "filter", ids.last().map(String::as_str)));
    }
    let pairs = || {
        (0..ids.len())
            .flat_map(|ours| (0..ids.len()).map(move |theirs| [ours, theirs]))
            .filter(|[ours, theirs]| ours != theirs)
    };
    for (sources, moved) in pairs().flat_map(|sources| pairs().map(move |moved| (sources, moved))).step_by(5) {
        let project = Project::new();
        project.write("base", base.text());
        for (side, (file, type_name)) in [("flow.toml", "if"), ("theirs", "filter")].into_iter().enumerate() {
            let mut branch = Document::parse(&base.text()).unwrap();
            add(&mut branch, type_name, Some(&ids[sources[side]]));
            branch.set_position(&ids[moved[side]], [500.0, side as f32]);
            project.write(file, branch.text());
        }
        let merge = Command::new("git")
            .args(["merge-file", "flow.toml", "base", "theirs"])
            .current_dir(project.path(""))
            .status()
            .unwrap();
        let merged = project.read("flow.toml");
        assert!(merge.success(), "{merged}");
        assert_eq!(project.tadka(&["check", "flow.toml"]).code, 0, "{merged}");
        let nodes = Document::parse(&merged).unwrap().nodes();
        assert_eq!((nodes.len(), nodes.iter().filter(|node| node.position.unwrap()[0] == 500.0).count()), (6, 2));
    }
}
