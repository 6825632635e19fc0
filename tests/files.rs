//! `read_file`, `write_file` and `command`.

use serde_json::{Value, json};

use crate::assert_has;
use crate::support::{Project, Ran, Server};

fn read(name: &str, bytes: impl AsRef<[u8]>, settings: &str) -> Ran {
    let project = Project::with(&[("read", "read_file", &format!("path = '{name}'\n{settings}"))]);
    project.write(name, bytes);
    project.dry(json!({}))
}

fn writer(settings: &str) -> Project {
    Project::with(&[("write", "write_file", settings)])
}

#[test]
fn a_csv_file_gives_the_same_rows_however_it_was_saved() {
    let clean = "id,name,price\n007,Dal,9.5\n8,\"Rice, plain\",\n";
    let utf16: Vec<u8> = "\u{feff}id\tname\tprice\r\n007\tDal\t9.5\r\n8\tRice, plain\t\r\n"
        .encode_utf16()
        .flat_map(u16::to_le_bytes)
        .collect();
    for saved in [
        clean.as_bytes(),
        format!("\u{feff}{}", clean.replace('\n', "\r\n")).as_bytes(),
        clean.replace('\n', "\r").as_bytes(),
        b"id;name;price\n007;Dal;9.5\n8;Rice, plain",
        b"sep=|\nid|name|price\n007|Dal|9.5\n8|Rice, plain|\n",
        b"id ; name ; price\n007 ; Dal ; 9.5\n8 ; Rice, plain ; \n",
        format!("Menu for Monday\n\n{clean}\n\n").as_bytes(),
        format!("Menu,,\nSaved:,today\n\n{clean},,\n").as_bytes(),
        b"id,name,price,,\n007,Dal,9.5,,\n,,,,\n8,\"Rice, plain\",,,\n",
        format!("What,,Cost\n{clean}Total,,9.5\n").as_bytes(),
        &utf16,
    ] {
        let expected =
            json!([{ "id": "007", "name": "Dal", "price": "9.5" }, { "id": "8", "name": "Rice, plain", "price": "" }]);
        assert_eq!(read("MENU.CSV", saved, "").output("read"), expected, "{}", String::from_utf8_lossy(saved));
    }
}

#[test]
fn odd_columns_lose_nothing() {
    assert_eq!(read("a.csv", ",a,a\n1,2,3\n", "").output("read"), json!([{ "column_1": "1", "a": "2", "a_2": "3" }]));
    assert_eq!(read("a.csv", "name,,\nA,1,2\nB,3,4\n", "").column("read", "column_3"), json!(["2", "4"]));
    let wide = format!("{}last\n{}2\n", format!("{},", "name".repeat(25)).repeat(3_000), "1,".repeat(3_000));
    assert_eq!(read("a.csv", wide, "").column("read", "last"), json!(["2"]));
    assert_eq!(read("a.csv", "1,2\n", "header = false").output("read"), json!([{ "column_1": "1", "column_2": "2" }]));
    assert_eq!(read("a.csv", "a;b\n1,5;2,5\n", "").output("read"), json!([{ "a": "1,5", "b": "2,5" }]));
    assert_eq!(read("a.csv", "name\nDal\nRice\n", "").column("read", "name"), json!(["Dal", "Rice"]));
    assert_eq!(read("a.csv", b"name\ncaf\xe9\n", "encoding = 'windows-1252'").column("read", "name"), json!(["café"]));
}

#[test]
fn a_column_is_found_in_any_letter_case() {
    let project = Project::with(&[
        ("read", "read_file", "path = 'a.csv'"),
        ("open", "filter", "condition = 'item.status == \"open\"'"),
        ("close", "set", "fields.status = 'closed'"),
    ]);
    project.write("a.csv", "STATUS\nopen\nother\n");
    assert_eq!(project.dry(json!({})).output("close"), json!([{ "STATUS": "closed" }]));
}

#[test]
fn json_lines_and_text_are_read_by_extension() {
    assert_eq!(read("a.json", "\u{feff}[{\"b\":1,\"a\":2},3]", "").output("read").to_string(), r#"[{"b":1,"a":2},3]"#);
    assert_eq!(read("a.jsonl", "{\"a\":1}\r\n\r\n{\"a\":2}", "").column("read", "a"), json!([1, 2]));
    assert_eq!(read("a.md", "# Hi\n", "").output("read"), json!([{ "text": "# Hi\n" }]));
    assert_eq!(read("a.txt", "{\"a\":1}", "format = 'json'").output("read"), json!([{ "a": 1 }]));
}

#[test]
fn a_bad_file_is_named_with_the_line_and_the_cause() {
    let too_deep = "[".repeat(100_000);
    for (name, bytes, why) in [
        ("a.csv", &b"a,b\n1,2\n1,2\n3,4,5\n"[..], "line 4 has 3 cells"),
        ("a.csv", b"a,b\n1,2\n3,\"4\n5,6\n", "line 3 opens a quote"),
        ("a.csv", b"a,b\n1,caf\xe9\n", "line 2: this is not UTF-8"),
        ("a.csv", b"name\nSmith, Jo\nDoe, Al\nRoe, Di\n", "line 2 has 2 cells"),
        ("a.jsonl", b"{}\n{oops}\n", "line 2"),
        ("a.json", b"[1,\n2,]", "line 2"),
        ("a.json", too_deep.as_bytes(), "recursion limit"),
    ] {
        assert_has!(read(name, bytes, "").failure_at("read"), name, why);
    }
    assert_has!(
        Project::with(&[("read", "read_file", "path = 'gone.csv'")]).run(json!({})).failure_at("read"),
        "gone.csv",
        "no such file"
    );
}

#[test]
fn any_cells_survive_being_written_and_read_back() {
    let random = &mut fastrand::Rng::with_seed(3);
    for name in ["a.csv", "a.tsv", "a.json", "a.jsonl"].repeat(4) {
        let mut cell = || {
            (0..random.usize(..5))
                .map(|_| random.choice([",", ";", "\t", "\"", "\n", "é", " ", "a", "1", "|"]).unwrap())
                .collect::<String>()
        };
        let rows: Value = (0..20).map(|n| json!({ "n": n.to_string(), "a": cell(), "b": cell() })).collect();
        let project = Project::with(&[
            ("write", "write_file", &format!("path = '{name}'")),
            ("once", "aggregate", "fields = {}"),
            ("read", "read_file", &format!("path = '{name}'")),
        ]);
        let read_back = project.run(rows.clone()).output("read").to_string();
        assert_eq!(read_back.replace("\"'", "\""), rows.to_string(), "{name}");
    }
}

#[test]
fn any_json_is_read_exactly_whatever_its_rows_have_in_common() {
    fn value(random: &mut fastrand::Rng, depth: u32) -> Value {
        match random.u32(..if depth == 0 { 3 } else { 8 }) {
            0 => json!(random.u64(..)),
            1 => json!(random.f64()),
            2 => json!(random.choice(["", "é\n", "a"]).unwrap()),
            3 => (0..random.usize(..4)).map(|_| value(random, depth - 1)).collect(),
            _ => {
                let keys: Vec<_> = ["a", "b", "c", "a\"", "b"].into_iter().filter(|_| random.u32(..5) > 0).collect();
                keys.into_iter().map(|key| (key, value(random, depth - 1))).collect()
            }
        }
    }
    let random = &mut fastrand::Rng::with_seed(17);
    let rows: Value = (0..500).map(|_| value(random, 3)).collect();
    assert_eq!(read("a.json", rows.to_string(), "").output("read").to_string(), rows.to_string());
    assert_eq!(read("a.json", r#"[{"a":1,"b":2},{"a":1,"a":3}]"#, "").output("read")[1], json!({ "a": 3 }));
}

#[test]
fn a_csv_cell_is_inert_and_numbers_are_unchanged() {
    let cells = ["=1+1", "@SUM(A1)", "-2+3+cmd|' /C calc'!A0", "-5", "+44 20 7946 0000", "-1.5e3"];
    for settings in ["path = 'a.csv'", "path = 'a.csv'\ntext = '{{ item.n }},{{ item.a }}'"] {
        let project = writer(settings);
        project.run(cells.map(|cell| json!({ "n": -1, "a": cell })).into()).ok();
        assert!(
            project.read("a.csv").ends_with(
                "-1,'=1+1\n-1,'@SUM(A1)\n-1,'-2+3+cmd|' /C calc'!A0\n-1,-5\n-1,+44 20 7946 0000\n-1,-1.5e3\n"
            )
        );
    }
}

#[test]
fn a_write_that_would_spoil_its_file_is_refused() {
    let part_of_a_cell = writer("path = 'a.csv'\ntext = '1,Dear {{ item.a }}'");
    assert_has!(part_of_a_cell.run(json!({ "a": "x,y" })).failure_at("write"), "split its CSV cell");
    assert_has!(writer("path = 'out/'\ntext = ''").run(json!({})).failure_at("write"), "names a folder");

    let other_encoding = writer("path = 'a.csv'\nappend = true");
    other_encoding.write("a.csv", b"a\n\xe9\n");
    assert_has!(other_encoding.run(json!({ "a": "é" })).failure_at("write"), "two encodings");

    let for_each_item = Project::with(&[("call", "flow", "path = 'inner.toml'")]);
    for_each_item.write("inner.toml", crate::support::chain(&[("write", "write_file", "path = 'a.csv'")]));
    assert_has!(for_each_item.dry(json!([{ "a": 1 }, { "a": 2 }])).failure_at("call/write"), "append = true");
}

#[test]
fn rows_that_differ_share_one_header() {
    let project = writer("path = 'a.csv'");
    project.run(json!([{ "a": 1 }, { "b": [1, 2], "a": null }])).ok();
    assert_eq!(project.read("a.csv"), "a,b\n1,\n,\"[1,2]\"\n");
}

#[test]
fn appending_follows_the_file_that_is_there() {
    let project = writer("path = 'a.csv'\nappend = true");
    project.write("a.csv", "\u{feff}b;a\r\n1;2");
    project.run(json!({ "a": 4, "b": 3 })).ok();
    assert_has!(project.run(json!({ "a": 6, "c": 5 })).failure_at("write"), "no column `c`");
    assert_eq!(project.read("a.csv"), "\u{feff}b;a\r\n1;2\r\n3;4\r\n");

    let both = Project::with(&[
        ("one", "write_file", "path = 'a.csv'\nappend = true"),
        ("two", "write_file", "input = 'start'\npath = 'a.csv'\nappend = true"),
    ]);
    assert_eq!(both.dry(json!({ "a": 1 })).held("body"), json!(["a\n1\n", "1\n"]));
    both.run(json!({ "a": 1 })).ok();
    assert_eq!(both.read("a.csv"), "a\n1\n1\n");
}

#[test]
fn each_path_is_written_once_with_all_its_items() {
    let project = writer("path = 'out/{{ item.to }}.html'\ntext = '<li>{{ item.say }}'");
    let input = json!([{ "to": "a", "say": "<1>" }, { "to": "b", "say": 2 }, { "to": "a", "say": 3 }]);
    assert_eq!(project.dry(input.clone()).held("path"), json!(["out/a.html", "out/b.html"]));
    assert_eq!(project.run(input.clone()).output("write"), input);
    assert_eq!(
        (project.read("out/a.html"), project.read("out/b.html")),
        ("<li>&lt;1&gt;\n<li>3\n".into(), "<li>2".into())
    );
}

#[test]
fn a_failed_item_leaves_the_old_file_whole() {
    let project = writer("path = 'a.txt'\ntext = 'Hi {{ item.name }}'");
    project.write("a.txt", "old");
    project.run(json!([{ "name": "a" }, {}])).failure_at("write");
    assert_eq!((project.read("a.txt").as_str(), project.path("").read_dir().unwrap().count()), ("old", 2));
}

#[test]
fn a_path_from_data_stays_inside_its_folder() {
    let project = writer("path = 'out/{{ item.name }}.txt'\ntext = 'x'");
    project.write("out/keep", "");
    project.write("private/key.txt", "key");
    #[cfg(unix)]
    for (link, target) in [("out/folder", "../private"), ("out/dangling.txt", "../private/new.txt")] {
        std::os::unix::fs::symlink(target, project.path(link)).unwrap();
    }
    for name in ["../../x", "../x", "a/../../x", "folder/key", "dangling"] {
        assert_has!(project.run(json!({ "name": name })).failure_at("write"), "outside the folder \"out\"");
    }
    assert!(
        project.read("private/key.txt") == "key"
            && !project.path("x.txt").exists()
            && !project.path("private/new.txt").exists()
    );
    let reader = Project::with(&[("read", "read_file", "path = '{{ item.path }}'")]);
    assert_has!(
        reader.dry(json!({ "path": project.path("private/key.txt") })).failure_at("read"),
        "outside the flow's folder"
    );
}

#[test]
fn batches_run_what_follows_once_each_and_lists_span_them() {
    let sink = Server::sink();
    let project = Project::with(&[
        ("read", "read_file", "path = 'a.csv'\nbatch = 2"),
        ("size", "set", "fields.of = '{{ items.len() }}'"),
        ("write", "write_file", "path = 'b.jsonl'"),
        ("post", "http", &format!("input = 'size'\n{}", sink.post())),
        ("down", "sort", "input = 'size'\nby = '{{ item.n }}'\ndescending = true"),
        ("all", "aggregate", "fields.order = '{{ items.map(|each| each.n).join(\"\") }}'"),
    ]);
    project.write("a.csv", "n\n1\n2\n3\n4\n5\n");
    assert_eq!(project.run(json!({})).column("all", "order"), json!(["54321"]));
    assert_eq!(sink.received("of"), json!([2, 2, 2, 2, 1]));
    assert_eq!(project.read("b.jsonl").lines().count(), 5);

    project.write("a.csv", "n,m\n1,1\n2,2\n3,3\n4,4,4\n");
    project.write("b.jsonl", "old");
    assert_has!(project.run(json!({})).failure_at("read"), "line 5");
    assert_eq!(project.read("b.jsonl"), "old");

    let joined = Project::with(&[
        ("read", "read_file", "path = 'a.csv'\nbatch = 2"),
        ("both", "set", "input = ['read', 'start']\nfields = {}"),
    ]);
    assert_has!(joined.problems(), "in batches");
}

#[test]
fn a_long_file_in_batches_is_written_whole() {
    let project = Project::with(&[
        ("read", "read_file", "path = 'a.csv'\nbatch = 999"),
        ("write", "write_file", "path = 'b.csv'"),
    ]);
    let rows: String = std::iter::once("n\n".to_owned()).chain((0..25_000).map(|n| format!("{n}\n"))).collect();
    project.write("a.csv", &rows);
    let ran = project.run(json!({}));
    assert_eq!(ran.ok()["nodes"]["write"]["items"], 25_000);
    assert_has!(ran.stderr, "first 10000 of its 25000 items");
    assert!(project.read("b.csv") == rows);
}

#[test]
fn a_value_is_one_argument_of_a_command() {
    let project = Project::with(&[("run", "command", "run = ['printf', '[%s]', '{{ item.title }}']")]);
    let result = &project.run(json!({ "title": "\"; touch marker; \"" })).column("run", "result")[0];
    assert_eq!(result, &json!({ "code": 0, "stdout": "[\"; touch marker; \"]", "stderr": "" }));
    assert!(!project.path("marker").exists());
}

#[test]
fn a_command_gets_its_folder_input_and_environment_and_fails_with_its_cause() {
    let command = |settings: &str| {
        let project = Project::with(&[("run", "command", settings)]);
        project.write("sub/file", "in sub ");
        project.run(json!({ "a": "A" }))
    };
    let all = command(
        "run = ['sh', '-c', 'cat file -; printf $X']\ndir = 'sub'\nstdin = '{{ item.a }} '\nenv.X = '{{ item.a }}'",
    );
    assert_eq!(all.column("run", "result")[0]["stdout"], "in sub A A");
    let fails = "run = ['sh', '-c', 'echo no >&2; exit 3']";
    assert_has!(command(fails).failure_at("run"), "exit code 3: no");
    assert_eq!(command(&format!("{fails}\nok_codes = [3]")).column("run", "result")[0]["code"], 3);
    assert_has!(command("run = ['no such program']").failure_at("run"), "there is no shell");
    assert_has!(command("run = ['yes']").failure_at("run"), "more than the limit");
    assert_has!(command("run = ['sleep', '100']\ntimeout = '50ms'\nidempotent = true").failure_at("run"), "timed out");
}
