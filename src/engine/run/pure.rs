//! Nodes that only compute. A long list is shared out among the machine's cores.

use std::sync::LazyLock;

use tadka_flow::OnError;
use tadka_gate::Halt;

use super::item::{AllItems, Item, Items};
use super::node_run::{NodeRun, give};
use super::{Context, without_hogging};
use crate::{Output, Pure};

/// Fewer items than this are done before a thread has started.
const SMALLEST_SHARE: usize = 4_000;
const SHARE_STACK: usize = 16 << 20;

/// Each halted item's place in its share, and why.
type Halts = Vec<(usize, Halt)>;

impl NodeRun<'_, '_> {
    pub(super) fn apply(self, node: &dyn Pure, input: &Items, first: usize, ports: &mut [Items]) {
        static CORES: LazyLock<usize> = LazyLock::new(|| std::thread::available_parallelism().map_or(1, usize::from));
        let (list, items) = (&input.list[..], &AllItems::new(&input.list, input.lacks_from.as_ref()));
        let mut halts = Halts::new();
        if list.len() < 2 * SMALLEST_SHARE {
            halts = self.apply_to_share(node, list, first, items, ports);
        } else {
            let (share, port_count) = (list.len().div_ceil(*CORES).max(SMALLEST_SHARE), ports.len());
            let work = |start: usize| {
                let mut own = vec![Items::default(); port_count];
                let halts = self.apply_to_share(
                    node,
                    &list[start..list.len().min(start + share)],
                    first + start,
                    items,
                    &mut own,
                );
                (start, own, halts)
            };
            tadka_gate::blocking(|| {
                std::thread::scope(|threads| {
                    let spawn = |start| {
                        (
                            start,
                            std::thread::Builder::new()
                                .stack_size(SHARE_STACK)
                                .spawn_scoped(threads, move || work(start)),
                        )
                    };
                    let others: Vec<_> = (share..list.len()).step_by(share).map(spawn).collect();
                    halts = self.apply_to_share(node, &list[..share], first, items, ports);
                    for (start, thread) in others {
                        let (start, own, more) =
                            thread.ok().and_then(|thread| thread.join().ok()).unwrap_or_else(|| work(start));
                        ports.iter_mut().zip(own).for_each(|(port, own)| port.list.extend(own.list));
                        halts.extend(more.into_iter().map(|(at, halt)| (start + at, halt)));
                    }
                });
            });
        }
        for (at, halt) in halts {
            // Nothing after the item that stops the flow counts, whichever thread got there first.
            let is_final = self.stops_the_flow(&halt);
            self.set_back(&list[at..=at], Some(first + at), halt.into(), ports);
            if is_final {
                self.frame.leave_unfinished(&list[at + 1..], false);
                break;
            }
        }
        self.tally().done += list.len();
    }

    fn apply_to_share(
        self,
        node: &dyn Pure,
        share: &[Item],
        first: usize,
        items: &AllItems,
        ports: &mut [Items],
    ) -> Halts {
        let (mut output, mut halts) = (Output::default(), Halts::new());
        ports[0].list.reserve(share.len());
        without_hogging(share.iter().enumerate(), |(at, item)| {
            if halts.last().is_some_and(|(_, halt)| self.stops_the_flow(halt)) {
                return;
            }
            // Looking takes a lock that the threads would fight over, and a slow script is stopped by its own limit.
            let is_stopping = (at < 64 || at % 64 == 0) && at > 0 && self.frame.is_stopping();
            match if is_stopping {
                Err(Halt::Stopped)
            } else {
                node.apply(&Context::new(self, item, first + at, items, Vec::new()), &mut output)
            } {
                Ok(()) => give(item, &mut output, ports),
                Err(halt) => {
                    output.0.clear();
                    halts.push((at, halt));
                }
            }
        });
        halts
    }

    fn stops_the_flow(self, halt: &Halt) -> bool {
        match halt {
            Halt::Blocked(_) | Halt::Skipped => false,
            Halt::Failed(_) => self.step.common.on_error == OnError::Stop,
            _ => true,
        }
    }
}
