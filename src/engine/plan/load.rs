//! Turns flow files into a plan, or into everything that is wrong with them.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use tadka_flow::{Flow, Problem, Role, Text};

use super::{Plan, Sources, Step};
use crate::node::Work;
use crate::{Behaviour, Effect, Faults, Registry, Trigger};

const DEEPEST_SUB_FLOW: usize = 32;

struct Loader<'a> {
    registry: &'a Registry,
    sources: &'a mut Sources,
    /// `None` for a file that has problems.
    loaded: HashMap<PathBuf, Option<Arc<Plan>>>,
    callers: Vec<PathBuf>,
    problems: Vec<Problem>,
}

impl Plan {
    /// Adds the sub-flows that it reads to `sources`.
    pub(crate) fn load(registry: &Registry, sources: &mut Sources) -> Result<Arc<Self>, Vec<Problem>> {
        let root = sources.root.clone();
        let label = sources.label.clone().unwrap_or_else(|| root.clone());
        let mut loader =
            Loader { registry, sources, loaded: HashMap::new(), callers: Vec::new(), problems: Vec::new() };
        match loader.load(&root, &label, &root.file_name().unwrap_or_default().to_string_lossy()) {
            Ok(Some(plan)) => Ok(plan),
            Ok(None) => Err(loader.problems),
            Err(why) => Err(vec![Problem::at(&label.to_string_lossy(), "", 0..0, why)]),
        }
    }
}

impl Loader<'_> {
    /// `label` names the file in problems, and `written` as its caller does. An error is the caller's to report.
    fn load(&mut self, path: &Path, label: &Path, written: &str) -> Result<Option<Arc<Plan>>, String> {
        let (path, text) = self.sources.get(path)?;
        if self.callers.contains(&path) {
            let chain = self.callers.iter().skip_while(|caller| **caller != path).chain([&path]);
            let names: Vec<_> = chain.map(|file| file.file_name().unwrap_or_default().to_string_lossy()).collect();
            return Err(format!("these flows call each other without end: {}", names.join(" → ")));
        }
        if self.callers.len() > DEEPEST_SUB_FLOW {
            return Err(format!("sub-flows are nested more than {DEEPEST_SUB_FLOW} deep"));
        }
        if let Some(known) = self.loaded.get(&path) {
            return Ok(known.clone());
        }
        let mut flow = tadka_flow::check(&label.to_string_lossy(), &text, self.registry.catalogue());
        let folder = path.parent().unwrap_or(&path).to_owned();
        let first_own_problem = self.problems.len();
        self.callers.push(path.clone());
        let behaviours: Vec<Option<Behaviour>> =
            (0..flow.nodes.len()).map(|node| self.build(&mut flow, node, &folder, label)).collect();
        self.callers.pop();
        let start = self.start_of(&flow);
        for (node, behaviour) in behaviours.iter().enumerate().filter(|(node, _)| *node != start) {
            let tadka_flow::Node { id, wires, common, type_name, .. } = &flow.nodes[node];
            let is_source = self.registry.catalogue().get(type_name).is_some_and(|found| found.role == Role::Source);
            if is_source
                && wires.is_empty()
                && !common.disabled
                && flow.problems.is_empty()
                && behaviour.as_ref().is_some_and(|built| built.trigger.is_none())
            {
                let why = format!(
                    "nothing would start `{id}`, since a run starts at `{}` alone; wire both from one trigger, such as `manual`",
                    flow.nodes[start].id
                );
                flow.report_on(node, "input", why);
            }
        }
        let in_batches = check_batches(&mut flow, &behaviours);

        let behaviours = behaviours.into_iter().collect::<Option<Vec<_>>>().filter(|_| flow.problems.is_empty());
        let id = flow.id.take().unwrap_or_else(|| Sources::default_id(&path));
        let plan = behaviours.map(|behaviours| {
            let steps = steps(&flow, behaviours, &in_batches);
            Arc::new(Plan {
                id,
                name: flow.name.clone(),
                file: written.to_owned(),
                folder,
                secrets: secrets(&flow, &steps),
                steps,
                start,
                slow_scripts: Default::default(),
            })
        });
        flow.problems.sort_by_key(|problem| problem.line);
        self.problems.splice(first_own_problem..first_own_problem, flow.problems);
        self.loaded.insert(path, plan.clone());
        Ok(plan)
    }

    fn build(&mut self, flow: &mut Flow, index: usize, folder: &Path, label: &Path) -> Option<Behaviour> {
        let node = &flow.nodes[index];
        let (is_disabled, needs_approval) = (node.common.disabled, node.common.approve);
        let mut faults = Faults { uses: &node.uses, has_input: !node.wires.is_empty(), found: Vec::new() };
        let behaviour = self.registry.build(&node.type_name, node.settings.as_ref()?, &mut faults);
        for (setting, message) in faults.found {
            flow.report_on(index, setting, message);
        }
        let mut behaviour = behaviour?;
        match &behaviour.work {
            _ if is_disabled => return Some(Behaviour::pass_through()),
            Work::SubFlowAt(written) => {
                let loaded = self.load(&folder.join(written), &label.with_file_name("").join(written), written);
                behaviour.work = Work::SubFlow(loaded.map_err(|why| flow.report_on(index, "path", why)).ok()??);
            }
            Work::Each(_) => {}
            work if needs_approval && work.effect() == Effect::Read => {
                flow.report_on(
                    index,
                    "approve",
                    "this node makes no request to approve; put `approve` on the node that sends",
                );
            }
            _ => {}
        }
        Some(behaviour)
    }

    /// The `manual` trigger, else the first.
    fn start_of(&self, flow: &Flow) -> usize {
        let is_trigger = |node: &tadka_flow::Node| {
            node.wires.is_empty()
                && self.registry.catalogue().get(&node.type_name).is_some_and(|found| found.role != Role::Step)
        };
        let triggers = flow.nodes.iter().enumerate().filter(|(_, node)| is_trigger(node));
        triggers
            .min_by_key(|(_, node)| (node.common.disabled, node.type_name != "manual"))
            .map_or(0, |(index, _)| index)
    }
}

/// Says which nodes get their items batch by batch, and refuses a node that would get some so and some not.
fn check_batches(flow: &mut Flow, behaviours: &[Option<Behaviour>]) -> Vec<bool> {
    let mut is_in_batches = vec![false; behaviours.len()];
    // For each node, the reader whose batches it passes on.
    let mut passes_on: Vec<Option<usize>> = vec![None; behaviours.len()];
    for node in flow.order.clone() {
        let readers: HashSet<Option<usize>> = flow.nodes[node].wires.iter().map(|wire| passes_on[wire.node]).collect();
        let reader = readers.iter().flatten().min().copied();
        let gives_batches = behaviours[node].as_ref().is_some_and(|node| node.work.gives_batches());
        if let Some(reader) = reader {
            let id = flow.nodes[reader].id.clone();
            if readers.len() > 1 {
                flow.report_on(
                    node,
                    "input",
                    format!("`{id}` gives its items in batches, so they cannot be joined with another input here"),
                );
            } else if gives_batches {
                flow.report_on(
                    node,
                    "batch",
                    format!("`{id}` gives its items in batches already; read this file whole, or in a sub-flow"),
                );
            }
        }
        is_in_batches[node] = reader.is_some();
        passes_on[node] = if gives_batches {
            Some(node)
        } else {
            reader.filter(|_| !behaviours[node].as_ref().is_some_and(|node| node.work.spans_batches()))
        };
    }
    is_in_batches
}

fn steps(flow: &Flow, behaviours: Vec<Behaviour>, is_in_batches: &[bool]) -> Vec<Step> {
    let looked_back_to: HashSet<&str> = flow.nodes.iter().flat_map(|node| &node.uses.nodes).map(Text::as_str).collect();
    let reads_trigger = flow.nodes.iter().any(|node| node.uses.trigger);
    let step = |(index, (node, built)): (usize, (&tadka_flow::Node, Behaviour))| Step {
        id: node.id.as_str().into(),
        common: node.common.clone(),
        ports: node.ports.clone(),
        wires: node.wires.clone(),
        consumers: vec![Vec::new(); node.ports.len()],
        work: built.work,
        trigger: built.trigger,
        answers_webhook: built.answers_webhook,
        claims_entries: built.claims_entries,
        waits: built.waits,
        is_looked_back_to: looked_back_to.contains(node.id.as_str()) || (reads_trigger && node.wires.is_empty()),
        reads_items: node.uses.items,
        is_in_batches: is_in_batches[index],
    };
    let mut steps: Vec<Step> = flow.nodes.iter().zip(behaviours).enumerate().map(step).collect();
    for (consumer, node) in flow.nodes.iter().enumerate() {
        for (number, wire) in node.wires.iter().enumerate() {
            steps[wire.node].consumers[wire.port].push((consumer, number));
        }
    }
    steps
}

fn secrets(flow: &Flow, steps: &[Step]) -> BTreeMap<Text, String> {
    let mut secrets = BTreeMap::new();
    for (node, step) in flow.nodes.iter().zip(steps).filter(|(node, _)| !node.common.disabled).rev() {
        secrets.extend(node.uses.secrets.iter().map(|name| (name.clone(), node.id.clone())));
        if let Some(Trigger::Hook(hook)) = &step.trigger {
            secrets.extend(hook.secret().map(|name| (name.into(), node.id.clone())));
        }
        if let Work::SubFlow(plan) = &step.work {
            secrets.extend(plan.secrets.iter().map(|(name, inner)| (name.clone(), format!("{}/{inner}", node.id))));
        }
    }
    secrets
}
