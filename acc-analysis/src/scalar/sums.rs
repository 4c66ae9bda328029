//! The overflow checks of integer sums.

use super::reductions;
use crate::Plan;
use crate::outline::Outline;
use acc_ir::{Expr, ExprKind, Nest, Op, SiteId, Stmt, VarId, walk};
use std::collections::BTreeSet;

/// It tests a partial sum that no thread has, so a kernel replaces it by a test of the sum of magnitudes.
pub struct SumCheck<'a> {
    /// The index of its carried scalar.
    pub carried: usize,
    pub site: SiteId,
    /// `AddOverflows` or `SubOverflows`.
    pub op: Op,
    /// What is added or subtracted.
    pub terms: &'a [Expr],
}

/// In source order. If a sum has any, then every addition to it has one.
pub fn sum_checks<'a>(nest: &'a Nest, plan: &Plan) -> Vec<SumCheck<'a>> {
    let sums: Vec<_> = reductions(&Outline::of(nest), plan).flatten().collect();
    let mut checks = vec![];
    walk(&nest.body, &mut |stmt| {
        if let Stmt::Check { holds, site, .. } = stmt
            && let Some(&(carried, _)) = sums.iter().find(|(_, updates)| updates.sum_checks.contains(site))
        {
            let (op, terms) = terms(holds, &derived_from(nest, nest.carried[carried].var));
            checks.push(SumCheck { carried, site: *site, op, terms });
        }
    });
    checks
}

/// The test that a check makes, and the operand that is not the running sum. If either could be, both count,
/// which only loosens the bounds.
fn terms<'a>(holds: &'a Expr, running: &BTreeSet<VarId>) -> (Op, &'a [Expr]) {
    let [Expr { kind: ExprKind::Op(op @ (Op::AddOverflows | Op::SubOverflows), operands), .. }] = holds.children()
    else {
        unreachable!("the check of a sum tests an addition or a subtraction")
    };
    match (reads(&operands[0], running), reads(&operands[1], running)) {
        (true, false) => (*op, &operands[1..]),
        (false, true) => (*op, &operands[..1]),
        _ => (*op, operands),
    }
}

/// The sum, and the temporaries that may hold it on its way.
fn derived_from(nest: &Nest, sum: VarId) -> BTreeSet<VarId> {
    let mut derived = BTreeSet::from([sum]);
    walk(&nest.body, &mut |stmt| match stmt {
        Stmt::Let(var, value) | Stmt::Assign(var, value) if reads(value, &derived) => drop(derived.insert(*var)),
        _ => {}
    });
    derived
}

fn reads(expr: &Expr, vars: &BTreeSet<VarId>) -> bool {
    expr.any(&|node| matches!(node.kind, ExprKind::Var(var) if vars.contains(&var)))
}
