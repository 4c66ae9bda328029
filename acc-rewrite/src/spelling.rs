//! Tells that two expressions have one value whatever the inputs, because they are spelt alike once written out.

use crate::syntax::{Vars, assigned, written};
use acc_ir::{ArrayId, Expr, ExprKind, SiteId, Stmt, VarId, walk};
use std::collections::{BTreeMap, BTreeSet};

/// A variable with a larger value stands for itself.
const MOST_NODES: usize = 64;

pub struct Spelling {
    values: BTreeMap<VarId, Expr>,
    assigned: Vars,
    written: BTreeSet<ArrayId>,
}

impl Spelling {
    pub fn of(body: &[Stmt]) -> Spelling {
        let mut spelling = Spelling { values: BTreeMap::new(), assigned: assigned(body), written: written(body) };
        walk(body, &mut |stmt| {
            if let Stmt::Let(var, value) = stmt
                && !spelling.assigned.contains(var)
                && let Some(value) = spelling.spell(value)
            {
                let mut nodes = 0;
                value.walk(&mut |_| nodes += 1);
                spelling.values.extend((nodes <= MOST_NODES).then_some((*var, value)));
            }
        });
        spelling
    }

    /// For comparison only, within one iteration. None if the value may change from one statement to the next.
    pub fn spell(&self, expr: &Expr) -> Option<Expr> {
        let (mut whole, mut is_steady) = (expr.clone(), true);
        whole.walk_mut(&mut |node| match &mut node.kind {
            ExprKind::Var(var) if let Some(value) = self.values.get(var) => *node = value.clone(),
            ExprKind::Var(var) => is_steady &= !self.assigned.contains(var),
            ExprKind::Load { array, site, .. } => {
                is_steady &= !self.written.contains(array);
                *site = SiteId(0);
            }
            ExprKind::Unlinked(..) => is_steady = false,
            _ => {}
        });
        is_steady.then_some(whole)
    }
}
