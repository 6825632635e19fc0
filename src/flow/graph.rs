//! Questions about wires. A graph is each node's list of the nodes that feed it.

/// The nodes with each after all that feed it, and those left over because a cycle feeds them.
pub(crate) fn in_order(sources: &[Vec<usize>]) -> (Vec<usize>, Vec<usize>) {
    let mut consumers = vec![Vec::new(); sources.len()];
    for (node, feeding) in sources.iter().enumerate() {
        feeding.iter().for_each(|&source| consumers[source].push(node));
    }
    let mut unmet: Vec<usize> = sources.iter().map(Vec::len).collect();
    let mut order: Vec<usize> = (0..sources.len()).filter(|&node| unmet[node] == 0).collect();
    let mut next = 0;
    while let Some(&node) = order.get(next) {
        for &consumer in &consumers[node] {
            unmet[consumer] -= 1;
            order.extend((unmet[consumer] == 0).then_some(consumer));
        }
        next += 1;
    }
    (order, (0..sources.len()).filter(|&node| unmet[node] > 0).collect())
}

/// The shortest run of wires from `from` to `to`, both included. From a node to itself, that is a cycle.
pub(crate) fn route(sources: &[Vec<usize>], from: usize, to: usize) -> Option<Vec<usize>> {
    let mut leads_to = std::collections::HashMap::new();
    let mut queue = std::collections::VecDeque::from([to]);
    while let Some(node) = queue.pop_front() {
        for &source in &sources[node] {
            if source == from {
                let rest = std::iter::successors(Some(node), |step| (*step != to).then(|| leads_to[step]));
                return Some(std::iter::once(from).chain(rest).collect());
            }
            if let std::collections::hash_map::Entry::Vacant(unseen) = leads_to.entry(source) {
                unseen.insert(node);
                queue.push_back(source);
            }
        }
    }
    None
}
