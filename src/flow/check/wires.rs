//! Checks the graph: what each `input` names, cycles, and which nodes an expression may look back to.

use std::collections::{HashMap, HashSet};

use toml::de::DeValue;

use super::{Flow, Setting, Wire};
use crate::{ERROR_PORT, Role, Source, did_you_mean, graph};

impl Flow {
    pub(super) fn connect(&mut self, inputs: &[Option<&Setting>]) {
        let indexes: HashMap<String, usize> =
            self.nodes.iter().enumerate().map(|(index, node)| (node.id.clone(), index)).collect();
        let mut sources = vec![Vec::new(); self.nodes.len()];
        let problems_before = self.problems.len();
        for (node, input) in inputs.iter().enumerate() {
            let written: Vec<&Setting> = match input.map(|input| input.get_ref()) {
                Some(DeValue::Array(several)) => several.iter().collect(),
                _ => input.iter().copied().collect(),
            };
            let (id, type_name) = (&self.nodes[node].id, &self.nodes[node].type_name);
            match (self.nodes[node].role, written.is_empty()) {
                (Some(Role::Trigger), false) => {
                    self.report_on(node, "input", format!("`{type_name}` starts a run, so it takes no `input`"))
                }
                (Some(Role::Step), true) => {
                    self.report_on(node, "input", format!("nothing is wired into `{id}`; it needs an `input`"))
                }
                _ => {}
            }
            for each in written {
                let Some(source) = each.get_ref().as_str().map(Source::parse) else {
                    self.report_in(node, "input", each.span(), "`input` is \"id\", \"id.port\", or a list of those");
                    continue;
                };
                let wire = self.find_node(&indexes, &source.node).and_then(|from| {
                    sources[node].push(from);
                    Ok(Wire { node: from, port: self.find_port(from, source.port.as_deref())? })
                });
                match wire {
                    Ok(wire) => self.nodes[node].wires.push(wire),
                    Err(why) => self.report_in(node, "input", each.span(), why),
                }
            }
        }
        let are_wires_sound = self.problems.len() == problems_before;
        self.refuse_cycles(&sources);
        self.check_ancestors(&indexes, &sources, are_wires_sound);
    }

    fn find_node(&self, indexes: &HashMap<String, usize>, id: &str) -> Result<usize, String> {
        let ids = || self.nodes.iter().map(|node| node.id.as_str());
        let is_reported = self.problems.len() < super::MAX_PROBLEMS;
        indexes
            .get(id)
            .copied()
            .ok_or_else(|| format!("there is no node `{id}`; {}", did_you_mean(id, ids().take_while(|_| is_reported))))
    }

    fn find_port(&self, node: usize, port: Option<&str>) -> Result<usize, String> {
        let super::Node { id, ports, .. } = &self.nodes[node];
        let own_ports = || ports.iter().filter(|name| *name != ERROR_PORT);
        match port {
            // Its type is unknown, which is reported already.
            _ if ports.is_empty() => Ok(0),
            None if own_ports().count() == 1 => Ok(0),
            None => Err(format!(
                "`{id}` has several ports; write {}",
                own_ports().map(|port| format!("`{id}.{port}`")).collect::<Vec<_>>().join(" or ")
            )),
            Some(port) => ports.iter().position(|name| name == port).ok_or_else(|| match port {
                ERROR_PORT => format!("`{id}` has the port `error` only with `on_error = \"route\"`"),
                _ => format!("`{id}` has no port `{port}`; {}", did_you_mean(port, ports.iter().map(String::as_str))),
            }),
        }
    }

    fn refuse_cycles(&mut self, sources: &[Vec<usize>]) {
        let (order, left_over) = graph::in_order(sources);
        self.order = order;
        let mut named = HashSet::new();
        for node in left_over {
            if !named.contains(&node)
                && let Some(cycle) = graph::route(sources, node, node)
            {
                let ids: Vec<&str> = cycle.iter().map(|&step| self.nodes[step].id.as_str()).collect();
                let message =
                    format!("these wires make a cycle: {}; to repeat a failed request, use `retries`", ids.join(" → "));
                self.report_on(node, "input", message);
                named.extend(cycle);
            }
        }
    }

    fn check_ancestors(&mut self, indexes: &HashMap<String, usize>, sources: &[Vec<usize>], are_wires_sound: bool) {
        // Many nodes of a long flow look back to the same one, and each need only find the one before it.
        let mut descents = HashSet::new();
        for node in 0..self.nodes.len() {
            for name in self.nodes[node].uses.nodes.clone() {
                let why = match self.find_node(indexes, &name) {
                    Ok(ancestor)
                        if !are_wires_sound
                            || sources[node].iter().any(|&source| descents.contains(&(ancestor, source)))
                            || graph::route(sources, ancestor, node).is_some() =>
                    {
                        descents.insert((ancestor, node));
                        continue;
                    }
                    Ok(_) => format!(
                        "`nodes.{name}` is the item that `{name}` gave on the way here, and no wires lead from it to `{}`",
                        self.nodes[node].id
                    ),
                    Err(why) => why,
                };
                let mentions = |span: &std::ops::Range<usize>| {
                    self.source
                        .get(span.clone())
                        .is_some_and(|text| text.contains("nodes") && text.contains(name.as_str()))
                };
                let setting =
                    self.nodes[node].spans.iter().find(|(_, span)| mentions(span)).map(|(setting, _)| setting.clone());
                self.report_on(node, &setting.unwrap_or_default(), why);
            }
        }
    }
}
