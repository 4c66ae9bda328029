//! How large a nest may be, and how much work may go into it. Work is counted, so each machine decides alike.

use crate::Obstacle;
use acc_ir::{ExprKind, Nest, Stmt};
use std::cell::Cell;
use std::collections::HashSet;

const MOST_OPERATIONS: usize = 50_000;
const MOST_LOOPS: usize = 16;
const MOST_BRANCHES: usize = 1000;
const MOST_ASSIGNED: usize = 1000;
/// The dependence tests look at each pair of them.
const MOST_ACCESSES: usize = 400;
/// For the plans of a nest, and again for each survey. A step takes about a microsecond without optimisation.
pub(crate) const MOST_STEPS: usize = 1_000_000;

thread_local!(static STEPS_LEFT: Cell<usize> = const { Cell::new(usize::MAX) });

/// Past the budget each dependence test gives up, and says that its accesses may meet.
pub fn with_budget<R>(steps: usize, work: impl FnOnce() -> R) -> R {
    /// What the budget around this one has besides.
    struct Reserve(usize);
    impl Drop for Reserve {
        fn drop(&mut self) {
            STEPS_LEFT.set(if self.0 > usize::MAX / 2 { usize::MAX } else { STEPS_LEFT.get() + self.0 });
        }
    }
    let left = STEPS_LEFT.get();
    let _reserve = Reserve(left.saturating_sub(steps));
    STEPS_LEFT.set(left.min(steps));
    work()
}

pub fn is_out_of_budget() -> bool {
    STEPS_LEFT.get() == 0
}

/// Returns whether any steps are left.
pub(crate) fn spend(steps: usize) -> bool {
    let left = STEPS_LEFT.get();
    if left != usize::MAX {
        STEPS_LEFT.set(left.saturating_sub(steps));
    }
    left > steps
}

pub(crate) fn out_of_budget(nest: &Nest) -> Obstacle {
    Obstacle::TooLarge { limit: MOST_STEPS, of: "steps of dependence tests".into(), at: nest.at }
}

/// Within these limits, no pass over a nest takes long.
pub fn check_size(nest: &Nest) -> Result<(), Obstacle> {
    let (mut operations, mut branches, mut assigned) = (0, 0, HashSet::new());
    let mut accesses = vec![(0, false); nest.arrays.len()];
    acc_ir::walk(&nest.body, &mut |stmt| {
        match stmt {
            Stmt::If { .. } | Stmt::For(_) => branches += 1,
            Stmt::Assign(var, _) => _ = assigned.insert(*var),
            Stmt::Store { array, .. } => accesses[array.0] = (accesses[array.0].0 + 1, true),
            _ => {}
        }
        for expr in stmt.exprs() {
            expr.walk(&mut |node| {
                operations += 1;
                if let ExprKind::Load { array, .. } = node.kind {
                    accesses[array.0].0 += 1;
                }
            });
        }
    });
    let at = nest.at;
    let within = |count, limit, of: &str| match count <= limit {
        true => Ok(()),
        false => Err(Obstacle::TooLarge { limit, of: of.into(), at }),
    };
    if depth(&nest.body) > MOST_LOOPS {
        return Err(Obstacle::TooDeep { limit: MOST_LOOPS, at });
    }
    within(operations, MOST_OPERATIONS, "operations")?;
    within(branches, MOST_BRANCHES, "branches and loops")?;
    within(assigned.len(), MOST_ASSIGNED, "variables that are assigned")?;
    let mut written = accesses.iter().zip(&nest.arrays).filter(|((_, is_written), _)| *is_written);
    written.try_for_each(|((count, _), array)| within(*count, MOST_ACCESSES, &format!("accesses to `{}`", array.name)))
}

fn depth(body: &[Stmt]) -> usize {
    let of = |stmt: &Stmt| {
        let inner = stmt.bodies().into_iter().map(|inner| depth(inner)).max().unwrap_or(0);
        inner + usize::from(matches!(stmt, Stmt::For(_) | Stmt::Loop(_)))
    };
    body.iter().map(of).max().unwrap_or(0)
}
