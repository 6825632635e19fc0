//! Where a node stands: on the canvas, and among the lines of the file.

use toml_edit::{Array, Item, Table, Value};

use super::Document;

impl Document {
    pub(super) fn position(&self, id: &str) -> Option<[f32; 2]> {
        let place = self.toml.get("layout")?.get(id)?.as_array()?;
        let number = |value: &Value| {
            value
                .as_integer()
                .map(|whole| whole as f32)
                .or(value.as_float().map(|float| float as f32))
                .filter(|number| number.is_finite())
        };
        Some([number(place.get(0)?)?, number(place.get(1)?)?])
    }

    pub fn without_layout(mut self) -> String {
        self.toml.remove("layout");
        self.toml.to_string()
    }

    pub fn set_position(&mut self, id: &str, position: [f32; 2]) {
        let [x, y] = position.map(|coordinate| coordinate.round() as i64);
        let Some(layout) = self.toml.entry("layout").or_insert_with(|| Table::new().into()).as_table_like_mut() else {
            return;
        };
        if let Some(place) = layout.get_mut(id).and_then(Item::as_array_mut).filter(|place| place.len() == 2) {
            place.replace(0, x);
            place.replace(1, y);
            return;
        }
        // Git cannot merge changes to neighbouring lines, so the numbers get a line between two that never change.
        let mut place = Array::from_iter([Value::from(x).decorated("\n  ", ""), Value::from(y).decorated(" ", "")]);
        place.set_trailing_comma(true);
        place.set_trailing("\n");
        layout.insert(id, Value::from(place).into());
    }

    /// Moves a node's table, and its position, to follow those of `anchor`.
    pub(super) fn place_after(&mut self, id: &str, anchor: Option<&str>) {
        // Tables print in the order of these numbers. Doubling them leaves a gap after each.
        let mut anchor_end = 0;
        each_table(self.toml.as_table_mut(), &mut |table| {
            table.set_position(Some(table.position().map_or(isize::MAX, |place| place.saturating_mul(2))))
        });
        if let Some(nodes) = self.toml.get_mut("nodes").and_then(Item::as_table_mut) {
            if let Some(anchor) = anchor.and_then(|anchor| nodes.get_mut(anchor)?.as_table_mut()) {
                anchor_end = anchor.position().unwrap_or(0);
                each_table(anchor, &mut |table| anchor_end = anchor_end.max(table.position().unwrap_or(0)));
            }
            if let Some(node) = nodes.get_mut(id).and_then(Item::as_table_mut) {
                node.set_position(Some(anchor_end.saturating_add(1)));
                each_table(node, &mut |table| table.set_position(Some(anchor_end.saturating_add(1))));
            }
        }
        if let Some(layout) = self.toml.get_mut("layout").and_then(Item::as_table_mut) {
            let mut ids: Vec<String> =
                layout.iter().map(|(each, _)| each.to_owned()).filter(|each| each != id).collect();
            ids.insert(
                ids.iter().position(|each| Some(each.as_str()) == anchor).map_or(ids.len(), |at| at + 1),
                id.to_owned(),
            );
            let ranks: std::collections::HashMap<&str, usize> = ids.iter().map(String::as_str).zip(0..).collect();
            layout.sort_values_by(|a, _, b, _| ranks.get(a.get()).cmp(&ranks.get(b.get())));
        }
        // Reading it back numbers the tables afresh and puts the nodes in their printed order.
        if let Ok(renumbered) = self.toml.to_string().parse() {
            self.toml = renumbered;
        }
    }
}

fn each_table(parent: &mut Table, visit: &mut impl FnMut(&mut Table)) {
    for (_, item) in parent.iter_mut() {
        let tables: Vec<&mut Table> = match item {
            Item::Table(table) => vec![table],
            Item::ArrayOfTables(tables) => tables.iter_mut().collect(),
            _ => continue,
        };
        for table in tables {
            if !table.is_dotted() && !table.is_implicit() {
                visit(table);
            }
            each_table(table, visit);
        }
    }
}
