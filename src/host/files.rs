//! Saving a flow without overwriting what the front end has not seen.

use std::io::Write;
use std::path::Path;

use tadka_api::{Event, Save};
use tadka_engine::{Engine, Sources};

pub async fn save(engine: &Engine, save: Save) -> Result<Event, String> {
    let Save { path, text, replaces, overwrite, previous_path, renamed } = save;
    if !overwrite && path.exists() && (replaces.is_none() || Sources::read(&path).ok() != replaces) {
        return Ok(Event::SaveConflict { path });
    }
    tadka_gate::blocking(|| tadka_gate::write_atomically(&path, |file| file.write_all(text.as_bytes())))
        .map_err(|error| format!("cannot write {}: {error}", path.display()))?;

    let own_id = tadka_flow::check("", &text, engine.catalogue()).id;
    let id_at = |path: &Path| own_id.clone().unwrap_or_else(|| Sources::default_id(path));
    let carried = engine.carry_state(id_at(previous_path.as_ref().unwrap_or(&path)), id_at(&path), renamed).await;
    carried.map_err(|why| format!("the flow is saved, but which entries it has seen could not follow it: {why}"))?;
    Ok(Event::Saved { path: Sources::real_path(&path) })
}
