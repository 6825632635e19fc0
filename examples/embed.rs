//! Runs a flow from Rust: `cargo run --example embed`.

use tadka_engine::{Control, Engine, RunOptions, Sources};
use tadka_flow::Metered;
use tadka_gate::KeyPlace;

// Scripts have a memory limit only where the allocator is metered.
#[global_allocator]
static ALLOCATOR: Metered<std::alloc::System> = Metered(std::alloc::System);

#[tokio::main]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let home = tempfile::tempdir()?;
    let engine = Engine::new(tadka_nodes::built_in(), home.path().to_owned(), KeyPlace::File);
    let flow = Sources::open(concat!(env!("CARGO_MANIFEST_DIR"), "/flows/big-orders.toml").as_ref(), None)?;
    let report = engine.run(flow, RunOptions::dry(), &Control::default()).await?;
    for held in report.held {
        println!("{} would {}", held.node, held.summary);
    }
    Ok(())
}
