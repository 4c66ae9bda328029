//! Index-set splitting, for a band whose dependences all pass through the row or column of a pivot.

use crate::Rewrite;
use crate::band::Band;
use crate::spread::replace_loop;
use crate::syntax::{Vars, counter, read};
use crate::workspace::Workspace;
use acc_ir::{Expr, ExprKind, For, Op, Stmt};

/// A row and a column make nine parts.
const MOST_LOOPS: usize = 2;

/// The iterations keep their order, so this needs no proof. `driver` is a loop around the band, and `moving` has its
/// counter and the variables that follow from it.
pub fn split(workspace: &mut Workspace, band: &Band, driver: &For, moving: &Vars) -> Option<(Vec<Stmt>, Vec<Rewrite>)> {
    let (pivot, mut whole) = (counter(driver), vec![band.whole.clone()]);
    // It cannot wrap, since the pivot is below the end of its own loop.
    let next = pivot.clone().binary(Op::Add, Expr::int(pivot.ty, 1));
    let is_crossed = |counted: &&For| {
        let moves = |node: &Expr| matches!(node.kind, ExprKind::Var(var) if moving.contains(&var));
        let uses_pivot = |bound| band.hoisted(bound).is_none_or(|it| it.any(&moves));
        counted.lo.ty == pivot.ty && !uses_pivot(&counted.lo) && !uses_pivot(&counted.hi)
    };
    let loops: Vec<&For> = band.loops.iter().map(|it| it.0).take(MOST_LOOPS).filter(is_crossed).collect();
    if loops.is_empty() || read(&whole).is_disjoint(moving) {
        return None;
    }
    for counted in loops.into_iter().rev() {
        let from = |start: &Expr| counted.lo.clone().binary(Op::Max, start.clone());
        let to = |end: &Expr| counted.hi.clone().binary(Op::Min, end.clone());
        let mut parts =
            [(counted.lo.clone(), to(&pivot)), (from(&pivot), to(&next)), (from(&next), counted.hi.clone())];
        if counted.reverse {
            parts.reverse();
        }
        replace_loop(&mut whole, counted, |body| {
            let part = |(lo, hi)| For { lo, hi, body: body.clone(), clauses: counted.clauses.clone(), ..*counted };
            parts
                .clone()
                .map(part)
                .into_iter()
                .flat_map(|part| workspace.freshened(vec![Stmt::For(Box::new(part))]))
                .collect()
        });
    }
    Some((whole, vec![Rewrite::Split(workspace.name(driver.var).to_owned())]))
}
