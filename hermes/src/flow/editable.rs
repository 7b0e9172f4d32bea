//! Decides which approvals may offer an edit: those whose edit no later step would ignore.

use super::plan::{Node, Plan, Role};
use super::reference::{Root, Segment};

type Path<'a> = (Root, &'a [Segment]);

/// Sets the metadata key `editable` on each such approval.
pub(crate) fn mark(plan: &mut Plan) {
    if !plan.has_approvals {
        return;
    }
    let sent: Vec<_> = plan.nodes.iter().map(sent).collect();
    let editable: Vec<_> = (0..plan.nodes.len()).filter(|&step| is_editable(step, plan, &sent)).collect();
    for step in editable {
        plan.nodes[step].options.get_or_insert_default().metadata.insert("editable", true);
    }
}

/// The paths whose values reach a step's recipient, or pass through it.
fn sent(node: &Node) -> Vec<Path<'_>> {
    let read = [&node.for_each, &node.input].into_iter().flatten().flat_map(|term| term.references());
    let mut paths: Vec<Path> = read.map(|(reference, _)| (reference.root, &*reference.path)).collect();
    if node.role == Role::Sleep || node.for_each.is_none() && node.input.is_none() {
        paths.extend(node.before.iter().map(|&step| (Root::Output(step), &[][..])));
        paths.extend(node.before.is_empty().then_some((Root::Input, &[][..])));
    }
    paths
}

fn is_editable(approval: usize, plan: &Plan, sent: &[Vec<Path>]) -> bool {
    let content = [Segment::Key("content".into())];
    let takes_edit = |&(root, path): &Path| root == Root::Output(approval) && path.starts_with(&content);
    let node = &plan.nodes[approval];
    if !node.is_approval() || !node.after.iter().any(|&step| sent[step].iter().any(takes_edit)) {
        return false;
    }
    let is_shown = |&(root, path): &Path| {
        sent[approval].iter().any(|shown| shown.0 == root && (shown.1.starts_with(path) || path.starts_with(shown.1)))
    };
    // A step is stale if it was sent what the person is shown, or anything made from that.
    let (mut is_later, mut is_stale) = (vec![false; sent.len()], vec![false; sent.len()]);
    plan.order.iter().filter(|&&step| step != approval).all(|&step| {
        let from_stale = |path: &Path| matches!(path.0, Root::Output(source) if is_stale[source]);
        is_stale[step] = sent[step].iter().any(|path| is_shown(path) || from_stale(path));
        is_later[step] = plan.nodes[step].before.iter().any(|&earlier| earlier == approval || is_later[earlier]);
        !(is_later[step] && is_stale[step])
    })
}
