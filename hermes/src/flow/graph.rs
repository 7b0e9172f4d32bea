//! Puts things that depend on each other in order, and finds the cycles that prevent it.

pub(crate) struct Sorted {
    /// Every node. Each comes after those that it needs, unless a cycle is in the way.
    pub order: Vec<usize>,
    /// Cycles with no node in common. Each node needs the next, and the last needs the first.
    pub cycles: Vec<Vec<usize>>,
}

/// `needs[node]` lists the nodes that must come before it.
pub(crate) fn sort(needs: &[Vec<usize>]) -> Sorted {
    let mut waiting: Vec<_> = needs.iter().map(Vec::len).collect();
    let followers = reverse(needs);
    let mut order: Vec<_> = (0..needs.len()).filter(|&node| waiting[node] == 0).collect();
    let mut done = 0;
    while let Some(&node) = order.get(done) {
        done += 1;
        for &follower in &followers[node] {
            waiting[follower] -= 1;
            order.extend((waiting[follower] == 0).then_some(follower));
        }
    }

    // Every node that is left needs another that is left, so each walk ends in a cycle or in an earlier walk.
    let mut cycles = Vec::new();
    let mut visited = vec![false; needs.len()];
    for mut node in (0..needs.len()).filter(|&node| waiting[node] > 0) {
        order.push(node);
        let mut walk = Vec::new();
        while !std::mem::replace(&mut visited[node], true) {
            walk.push(node);
            node = *needs[node].iter().find(|&&needed| waiting[needed] > 0).expect("it still waits");
        }
        cycles.extend(walk.iter().position(|&earlier| earlier == node).map(|start| walk.split_off(start)));
    }
    Sorted { order, cycles }
}

/// For each node, the nodes that need it.
pub(crate) fn reverse(needs: &[Vec<usize>]) -> Vec<Vec<usize>> {
    let mut followers = vec![Vec::new(); needs.len()];
    for (node, needed) in needs.iter().enumerate() {
        needed.iter().for_each(|&needed| followers[needed].push(node));
    }
    followers
}

/// A cycle as a sentence, in which `verb` joins each name to the next.
pub(crate) fn describe<'a>(cycle: &[usize], verb: &str, name: impl Fn(usize) -> &'a str) -> String {
    const MOST_NAMED: usize = 8;
    let first = name(cycle[0]);
    let links = cycle[1..].iter().take(MOST_NAMED).map(|&node| format!("`{}`, which {verb} ", name(node)));
    let rest = match cycle.len().saturating_sub(MOST_NAMED + 1) {
        0 => String::new(),
        more => format!("{more} more in turn, the last of which {verb} "),
    };
    format!("`{first}` {verb} {}{rest}`{first}`", links.collect::<String>())
}
