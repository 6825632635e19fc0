//! Search the catalogue for a node to add.

use egui::{Key, Modifiers, Rect, RichText, ScrollArea, Ui, Vec2, pos2, vec2};
use tadka_flow::{Catalogue, NodeType, Role, nearest};

use super::{Closed, modal};
use crate::canvas::Spot;
use crate::look::{Theme, font, icons, widgets};

const ROW_HEIGHT: f32 = 44.0;

pub struct Palette {
    pub spot: Spot,
    query: String,
    highlighted: usize,
}

impl Palette {
    pub fn new(spot: Spot) -> Self {
        Self { spot, query: String::new(), highlighted: 0 }
    }

    pub fn show<'a>(&mut self, ctx: &egui::Context, catalogue: &'a Catalogue) -> Closed<&'a NodeType> {
        let [down, up, enter] = [Key::ArrowDown, Key::ArrowUp, Key::Enter]
            .map(|key| ctx.input_mut(|input| input.count_and_consume_key(Modifiers::NONE, key)));
        modal(ctx, "Add a node", 520.0, |ui| {
            if let Some(source) = &self.spot.after {
                widgets::help(ui, &format!("It will be wired from `{source}`."));
            }
            let search = egui::TextEdit::singleline(&mut self.query)
                .hint_text("Search by name or by what it does")
                .margin(widgets::FIELD_MARGIN)
                .desired_width(f32::INFINITY);
            let search = widgets::labelled(ui.add(search), "Search nodes");
            if !search.has_focus() {
                search.request_focus();
            }
            if search.changed() {
                self.highlighted = 0;
            }
            let found = self.matches(catalogue);
            self.highlighted = (self.highlighted + down).saturating_sub(up).min(found.len().saturating_sub(1));
            let mut chosen = found.get(self.highlighted).copied().filter(|_| enter > 0);

            let height = (ctx.content_rect().height() * 0.55 / ROW_HEIGHT).floor() * ROW_HEIGHT + ROW_HEIGHT / 2.0;
            ScrollArea::vertical().min_scrolled_height(height).max_height(height).animated(false).show(ui, |ui| {
                ui.spacing_mut().item_spacing.y = 0.0;
                for (index, node_type) in found.iter().enumerate() {
                    let row =
                        widgets::row(ui, ROW_HEIGHT, &format!("Add {}", node_type.name), index == self.highlighted);
                    paint_row(ui, row.rect, node_type);
                    if index == self.highlighted && (down + up > 0 || search.changed()) {
                        row.scroll_to_me(None);
                    }
                    chosen = chosen.or(row.clicked().then_some(node_type));
                }
                if found.is_empty() {
                    ui.label(RichText::new("No node matches.").color(Theme::of(ui).text_weak));
                }
            });
            chosen.map(Some)
        })
    }

    /// Best first: by name, then by family or help, then by a likely misspelling.
    fn matches<'a>(&self, catalogue: &'a Catalogue) -> Vec<&'a NodeType> {
        let query = self.query.trim().to_lowercase();
        let as_name = query.replace(' ', "_");
        let misspelt = nearest(&as_name, catalogue.types.iter().map(|node_type| node_type.name.as_str()));
        let rank = |node_type: &NodeType| {
            let name = &node_type.name;
            let about = format!("{name} {:?} {}", node_type.family, node_type.help).to_lowercase();
            let tests = [
                *name == as_name,
                name.starts_with(&as_name),
                name.contains(&as_name),
                query.split_whitespace().all(|word| about.contains(word)),
                misspelt == Some(name),
            ];
            tests.iter().position(|is_met| *is_met)
        };
        let cannot_be_wired = |node_type: &NodeType| self.spot.after.is_some() && node_type.role == Role::Trigger;
        let mut found: Vec<_> = catalogue.types.iter().filter_map(|each| Some((rank(each)?, each))).collect();
        found.sort_by_key(|(rank, node_type)| (*rank, cannot_be_wired(node_type), node_type.family));
        found.into_iter().map(|(_, node_type)| node_type).collect()
    }
}

fn paint_row(ui: &Ui, rect: Rect, node_type: &NodeType) {
    let (theme, painter) = (Theme::of(ui), ui.painter());
    let tile = Rect::from_center_size(rect.left_center() + vec2(22.0, 0.0), Vec2::splat(30.0));
    widgets::paint_tile(ui, tile, icons::of_type(Some(node_type)), theme.family(Some(node_type.family)));
    let line = |top: f32| Rect::from_min_size(rect.min + vec2(46.0, top), vec2(rect.width() - 58.0, 16.0));
    widgets::paint_line(painter, line(5.0), &node_type.name, font::strong(13.0), theme.text);
    widgets::paint_line(painter, line(22.0), &node_type.summary().replace('`', ""), font::body(12.0), theme.text_weak);
    let corner = pos2(rect.right() - 12.0, rect.top() + 13.0);
    painter.text(
        corner,
        egui::Align2::RIGHT_CENTER,
        format!("{:?}", node_type.family),
        font::body(11.0),
        theme.text_hint,
    );
}
