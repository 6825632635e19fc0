//! Micro-benchmarks of items, expressions and the journal: `cargo bench --bench parts`.

use divan::Bencher;
use tadka_engine::{Control, Engine, RunOptions, Sources};
use tadka_flow::{Context, Expression, Limits, Metered, Text, Value};

#[global_allocator]
static ALLOCATOR: Metered<mimalloc::MiMalloc> = Metered(mimalloc::MiMalloc);

const ORDER: &str =
    r#"{"id":"ord-1","amount":250,"qty":2,"customer":{"name":" Test ","email":"a@example.com"},"tags":["a","b"]}"#;

fn order() -> Value {
    Value::from_json(ORDER).expect("valid JSON")
}

#[divan::bench]
fn parse_1000_items(bencher: Bencher) {
    let json = format!("[{}]", [ORDER; 1_000].join(","));
    bencher.bench(|| Value::from_json(&json));
}

#[divan::bench]
fn write_an_item(bencher: Bencher) {
    bencher.with_inputs(order).bench_refs(|item| item.to_json());
}

#[divan::bench]
fn add_a_field(bencher: Bencher) {
    bencher.with_inputs(order).bench_refs(|item| item.with_field("total", 500.into()));
}

struct OneItem(Value);

impl Context for OneItem {
    fn item(&self) -> &Value {
        &self.0
    }

    fn items(&self) -> Value {
        vec![self.0.clone()].into()
    }

    fn ancestor(&self, _: &str) -> Result<Value, String> {
        Ok(Value::Null)
    }

    fn trigger(&self) -> Result<Value, String> {
        Ok(self.0.clone())
    }

    fn now(&self) -> Value {
        Value::Null
    }

    fn secret(&self, _: &str) -> Value {
        Value::Null
    }

    fn limits(&self) -> Limits {
        Limits::for_items(1)
    }

    fn note_unknown(&self, _: &Text) {}

    fn is_stopping(&self) -> bool {
        false
    }

    fn run_slow(&self, work: &mut dyn FnMut()) {
        work();
    }
}

#[divan::bench(args = ["item.customer.email", "item.amount * item.qty > 100", "item.customer.name.trim()", "item.tags.map(|tag| tag + tag)"])]
fn expression(bencher: Bencher, source: &str) {
    let (expression, scope) = (Expression::try_from(source.to_owned()).expect("a valid expression"), OneItem(order()));
    bencher.bench(|| expression.eval(&scope).expect("a value"));
}

/// A whole live run, with its commits: one with no request, and one that records a read.
#[divan::bench(args = ["manual", "read_file"])]
fn journal(bencher: Bencher, node: &str) {
    let home = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).expect("a folder");
    let (runtime, engine) = (
        tokio::runtime::Runtime::new().expect("a runtime"),
        Engine::new(tadka_nodes::built_in(), home.path().to_owned(), tadka_gate::KeyPlace::File),
    );
    let settings = if node == "manual" { "" } else { "path = 'flows/orders.csv'" };
    let flow =
        Sources::open("flow.toml".as_ref(), Some(format!("version = 1\n[nodes.only]\ntype = '{node}'\n{settings}")))
            .expect("a flow");
    bencher.bench_local(|| {
        let report = runtime
            .block_on(engine.run(flow.clone(), RunOptions { is_dry: false, ..RunOptions::dry() }, &Control::default()))
            .expect("a run");
        assert!(report.error.is_none());
    });
}

fn main() {
    divan::main();
}
