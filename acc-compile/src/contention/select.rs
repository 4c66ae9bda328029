//! An argmin and its kin. Each thread runs the nest's own statements, and notes the rank of the last point at which it
//! took a candidate. The ranks, the keys and the scalars are then reduced together.

use super::{FAULT, rank};
use crate::build::{Arithmetic, when};
use crate::pass::Draft;
use crate::reduction::{Accumulator, Merge, Source};
use acc_analysis::{Nan, Plan};
use acc_ir::{ExprKind, Nest, Op, Stmt, Ty, VarId};

pub fn accumulators(nest: &Nest, plan: &Plan) -> Vec<Accumulator> {
    let mut accumulators = vec![];
    for (number, selection) in plan.selections.iter().enumerate() {
        let follower = |name: &str, ty, slot, source| Accumulator {
            name: name.into(),
            merge: Merge::Follows,
            ty,
            slot,
            sources: vec![source],
        };
        let keys = selection.keys.iter().enumerate();
        let keys = keys.map(|(k, key)| follower("key", key.value.ty, None, Source::Key(number, k)));
        let scalars = selection.scalars.iter().map(|&k| {
            let variable = &nest.vars[nest.carried[k].var.0];
            follower(&variable.name, variable.ty, Some(k), Source::Scalar(k))
        });
        let failed = selection.exit.map(|_| follower("failed", Ty::Bool, None, Source::Failed));
        let followers: Vec<_> = keys.chain(scalars).chain(failed).collect();
        let merge = Merge::Contest {
            are_max: selection.keys.iter().map(|key| key.is_max).collect(),
            ties_go_late: selection.ties_go_late,
            followers: followers.len(),
        };
        accumulators.push(Accumulator { merge, ..follower("rank", Ty::U64, None, Source::Rank(number)) });
        accumulators.extend(followers);
    }
    accumulators
}

/// Makes the point note when it takes a candidate.
pub fn select(draft: &mut Draft) {
    for (number, selection) in draft.plan.selections.iter().enumerate() {
        let mut note = vec![Stmt::Assign(draft.partial(Source::Rank(number)), rank(draft))];
        if selection.nan != Nan::Loses {
            let key = selection.keys[0].value.clone();
            note.push(when(key.clone().binary(Op::Ne, key), vec![FAULT]));
        }
        let vars: Vec<VarId> = selection.scalars.iter().map(|&k| draft.nest.carried[k].var).collect();
        follow_assignments(&mut draft.kernel.body, &vars, &note);
    }
}

/// Puts the note after the last assignment to any of the variables in each list of statements.
fn follow_assignments(body: &mut Vec<Stmt>, vars: &[VarId], note: &[Stmt]) {
    body.iter_mut().flat_map(Stmt::bodies_mut).for_each(|inner| follow_assignments(inner, vars, note));
    let takes = |stmt: &Stmt| matches!(stmt, Stmt::Assign(var, value) if vars.contains(var) && value.kind != ExprKind::Var(*var));
    if let Some(last) = body.iter().rposition(takes) {
        body.splice(last + 1..last + 1, note.iter().cloned());
    }
}

/// Computes the keys of what each thread is left with.
pub fn weigh(draft: &mut Draft) {
    for (number, selection) in draft.plan.selections.iter().enumerate() {
        let keys = selection.keys.iter().enumerate();
        let keys =
            keys.map(|(k, key)| Stmt::Assign(draft.partial(Source::Key(number, k)), key.value.clone())).collect();
        let has_taken = acc_ir::Expr::var(draft.partial(Source::Rank(number)), Ty::U64).with(Op::Ne, 0);
        draft.kernel.body.push(when(has_taken, keys));
    }
}
