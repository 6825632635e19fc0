//! Tadka's window: a canvas, a form and a results panel over one flow. It reaches the world only through the API.

mod action;
mod canvas;
mod checker;
mod decision;
mod dialogs;
mod draft;
mod editor;
mod files;
mod form;
mod line;
mod live;
mod look;
mod notice;
mod results;
mod runner;
mod side;
mod toolbar;

use std::path::PathBuf;

pub use editor::Editor;
use tadka_api::Client;

/// Opens the window and blocks until it closes. With no `flow`, or one that does not exist yet, it starts empty.
pub fn open(client: Client, flow: Option<PathBuf>) -> Result<(), String> {
    let viewport = egui::ViewportBuilder::default()
        .with_app_id("tadka")
        .with_inner_size([1440.0, 860.0])
        .with_min_inner_size([900.0, 560.0]);
    eframe::run_native(
        "Tadka",
        eframe::NativeOptions { viewport, ..Default::default() },
        Box::new(|creation| Ok(Box::new(Editor::new(&creation.egui_ctx, client, flow)))),
    )
    .map_err(|error| format!("the window could not be opened: {error}"))
}
