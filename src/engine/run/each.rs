//! Nodes that work on each item through the gate, or through a sub-flow.

use std::collections::BTreeMap;

use futures::StreamExt;
use futures::stream::FuturesUnordered;
use tadka_flow::Text;
use tadka_gate::{Effect, Halt, Mark};

use super::frame::{Frame, Setting};
use super::item::{AllItems, Claimed, Item, Items};
use super::node_run::{NodeRun, Setback, give};
use super::progress::Tally;
use super::{Context, Stop};
use crate::node::{Given, Work};
use crate::{Output, Plan};

const READS_AT_ONCE: usize = 16;

/// What an item gave, and the blocked node in a sub-flow that might have given more.
type Done = (Output, Option<Text>);

impl NodeRun<'_, '_> {
    pub(super) async fn each_item(self, input: &Items, first: usize, ports: &mut [Items]) {
        let work = &self.step.work;
        let at_once = match self.step.common.concurrency {
            _ if work.gives_batches() => 1,
            Some(chosen) => chosen,
            None if work.effect() == Effect::Read => READS_AT_ONCE,
            None => 1,
        };
        let items = AllItems::new(&input.list, input.lacks_from.as_ref());
        let mut waiting = input.list.iter().zip(first..);
        let mut working = FuturesUnordered::new();
        // Results wait here for those before them, so that output keeps input order and a slow item holds up no other.
        let mut finished = BTreeMap::new();
        let mut next = first;
        // An item that waits in a sub-flow keeps its turn. Requests that wait for approval are all shown together.
        let mut parked = 0;
        loop {
            while working.len() + parked < at_once
                && let Some((item, number)) = waiting.next()
            {
                working.push(self.one_item(item, number, &items, self.marks_for(item)));
            }
            let Some((number, result)) = working.next().await else {
                return self.frame.leave_unfinished(&input.list[next - first..], false);
            };
            if let Err(setback) = &result {
                self.heed(&setback.halt, number);
                parked += usize::from(matches!((&setback.halt, work), (Halt::Suspended, Work::SubFlow(_))));
            }
            self.tally().done +=
                usize::from(!matches!(result, Err(Setback { halt: Halt::Stopped | Halt::Suspended, .. })));
            finished.insert(number, result);
            while let Some(result) = finished.remove(&next) {
                let item = &input.list[next - first];
                match result {
                    Ok((mut output, lacks_from)) => {
                        give(item, &mut output, ports);
                        ports[0].lacks_from = ports[0].lacks_from.take().or(lacks_from);
                    }
                    Err(setback) => self.set_back(std::slice::from_ref(item), Some(next), setback, ports),
                }
                next += 1;
            }
            // Items that never wait, as in a dry run, would otherwise keep the thread.
            tokio::task::consume_budget().await;
        }
    }

    async fn one_item(
        self,
        item: &Item,
        number: usize,
        items: &AllItems<'_>,
        marks: Vec<Mark>,
    ) -> (usize, Result<Done, Setback>) {
        let result = match &self.step.work {
            _ if self.frame.is_stopping() => Err(Halt::Stopped.into()),
            Work::SubFlow(plan) => Box::pin(self.sub_flow(plan, item, number, marks)).await,
            Work::Each(node) => node
                .run(&Context::new(self, item, number, items, marks))
                .await
                .map(|output| (output, None))
                .map_err(Setback::from),
            _ => Ok(Done::default()),
        };
        (number, result)
    }

    async fn sub_flow(self, plan: &Plan, item: &Item, number: usize, marks: Vec<Mark>) -> Result<Done, Setback> {
        let (caller, outer) = (self.caller(), &self.frame.setting);
        if self.frame.run.gate.mode() == tadka_gate::Mode::Live {
            caller.take_turn().await?;
        }
        let setting = Setting {
            label: format!("{}/", caller.label),
            path: format!("{}[{number}]/", caller.path),
            flows: outer.flows.iter().cloned().chain([plan.file.clone()]).collect(),
            stop: outer.stop.child_token(),
            start: plan.start,
            retries: caller.retries,
            approval: caller.approval,
            writes: Some(caller.writes.clone()),
            is_output_needed: outer.is_output_needed || !self.step.is_last(),
        };
        let frame = Frame::new(self.frame.run, plan, setting, Tally::for_plan(plan));
        let claims =
            marks.into_iter().map(|mark| Claimed { entry: mark.entry, entered_by: format!("{}/", mark.slot).into() });
        let mut running = std::pin::pin!(frame.run(vec![Item::default().child(item.value.clone(), claims.collect())]));
        let mut is_late = false;
        if let Some(limit) = caller.timeout {
            is_late = tokio::time::timeout(limit, &mut running).await.is_err();
            if is_late {
                frame.setting.stop.cancel();
            }
        }
        if is_late || caller.timeout.is_none() {
            running.await;
        }

        let last_nodes = frame.nodes.iter().zip(&plan.steps).filter(|(_, step)| step.is_last());
        let outputs: Vec<Items> = last_nodes.flat_map(|(node, _)| std::mem::take(&mut *node.kept.lock())).collect();
        if let Some(Stop { node, halt }) = frame.take_stop() {
            if frame.setting.is_output_needed {
                outputs.iter().for_each(|items| frame.leave_unfinished(&items.list, false));
            }
            return Err(match (halt, caller.timeout) {
                (Halt::Stopped, Some(limit)) if is_late => {
                    Halt::from(format!("{} was stopped after {limit:?}", plan.file)).into()
                }
                (halt, _) => Setback { halt, inner_node: Some(node.into()) },
            });
        }
        let lacks_from = outputs.iter().find_map(|items| items.lacks_from.clone());
        let given = outputs.into_iter().flat_map(|items| items.list).map(|item| Given {
            port: 0,
            claims: item.own_claims().cloned().collect(),
            value: item.value,
        });
        Ok((Output(given.collect()), lacks_from))
    }
}
