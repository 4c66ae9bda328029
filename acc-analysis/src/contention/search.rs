//! Nests that leave early, and do nothing that lasts until they do.

use super::selection::{Nan, Selection};
use crate::Plan;
use acc_ir::{For, Label, Nest, Stmt, VarId, walk_mut};
use std::borrow::Cow;

impl Plan {
    /// The nest as its points run it. In a search, a hit then leaves only its point.
    pub fn points_of<'a>(&self, nest: &'a Nest) -> Cow<'a, Nest> {
        let confined = self.is_search().then(|| confine(nest, self.axes.len())).flatten();
        confined.map_or(Cow::Borrowed(nest), |(nest, _)| Cow::Owned(nest))
    }
}

/// Moves the blocks around a nest to the inside of its outermost `loops`, as one block with the given label.
pub fn confine(nest: &Nest, loops: usize) -> Option<(Nest, Label)> {
    let Some(Stmt::Block(exit, _)) = nest.body.last() else { return None };
    let mut nest = nest.clone();
    while let Some(Stmt::Block(label, mut inner)) = nest.body.pop_if(|last| matches!(last, Stmt::Block(..))) {
        walk_mut(&mut inner, &mut |stmt| {
            if *stmt == Stmt::Exit(label) {
                *stmt = Stmt::Exit(*exit);
            }
        });
        nest.body.extend(inner);
    }
    let body = (0..loops).try_fold(&mut nest.body, |body, _| last_loop(body).map(|counted| &mut counted.body))?;
    *body = vec![Stmt::Block(*exit, std::mem::take(body))];
    Some((nest, *exit))
}

fn last_loop(body: &mut [Stmt]) -> Option<&mut For> {
    if let Some(Stmt::For(counted)) = body.last_mut() { Some(counted) } else { None }
}

/// The selection of the first hit, in a nest that has been confined. It holds the scalars that only a hit assigns.
pub fn first_hit(nest: &Nest, exit: Label) -> Selection {
    let is_kept = |&k: &usize| !outlives(&nest.body, nest.carried[k].var, exit, false, &mut vec![]);
    let scalars = (0..nest.carried.len()).filter(is_kept).collect();
    Selection { scalars, keys: vec![], ties_go_late: false, nan: Nan::Loses, exit: Some(exit) }
}

/// Whether the end of the body can be reached with the variable assigned, other than through `exit`. `waiting` holds
/// the blocks that have been left so.
fn outlives(body: &[Stmt], var: VarId, exit: Label, is_assigned: bool, waiting: &mut Vec<Label>) -> bool {
    body.iter().try_fold(is_assigned, |is_assigned, stmt| {
        let mut inside = |body, is_assigned| outlives(body, var, exit, is_assigned, waiting);
        Some(match stmt {
            Stmt::Assign(it, _) => is_assigned || *it == var,
            Stmt::If { then, otherwise, .. } => inside(then, is_assigned) | inside(otherwise, is_assigned),
            // What one iteration leaves assigned, the next may take to any exit.
            Stmt::For(_) | Stmt::Loop(_) if inside(stmt.bodies()[0], is_assigned) => {
                waiting.extend(exits(stmt));
                true
            }
            Stmt::Block(label, inner) => inside(inner, is_assigned) | (*label != exit && waiting.contains(label)),
            Stmt::Exit(label) => {
                waiting.extend(is_assigned.then_some(*label));
                return None;
            }
            _ => is_assigned,
        })
    }) == Some(true)
}

fn exits(stmt: &Stmt) -> Vec<Label> {
    let mut labels = vec![];
    acc_ir::walk(std::slice::from_ref(stmt), &mut |it| {
        labels.extend(if let Stmt::Exit(label) = it { Some(*label) } else { None })
    });
    labels
}
