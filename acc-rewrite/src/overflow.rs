//! Checked sums in a piece whose launches do not keep the order of the iterations.
//!
//! A launch only makes sure that its own terms cannot overflow the sum, in whichever order. The plain loop mixes the
//! terms of all launches. So one more sum takes all that raises the first, and another all that lowers it.

use crate::Step;
use crate::search::Outline;
use crate::syntax::each_list;
use crate::workspace::Workspace;
use acc_analysis::{SumCheck, sum_checks};
use acc_ir::{Check, Expr, Op, SiteId, Stmt, VarId};
use std::collections::BTreeMap;

/// The piece's statements with those sums, and the steps that start them before its first launch.
pub fn with_extremes(workspace: &mut Workspace, Outline { nest, plan, .. }: &Outline) -> (Vec<Stmt>, Vec<Step>) {
    let (mut extremes, mut starts) = (BTreeMap::<(VarId, bool), VarId>::new(), vec![]);
    let mut updates = BTreeMap::<SiteId, Vec<Stmt>>::new();
    for SumCheck { carried, site, op: test, terms } in sum_checks(nest, plan) {
        let (sum, adds) = (nest.carried[carried].var, test == Op::AddOverflows);
        for (part, is_positive) in terms.iter().flat_map(by_sign) {
            let rises = is_positive == adds;
            let extreme = *extremes.entry((sum, rises)).or_insert_with(|| {
                let name = format!("{}_{}", workspace.name(sum), if rises { "highest" } else { "lowest" });
                let var = workspace.tables.add_var(name, part.ty);
                workspace.mutable.insert(var);
                starts.push(Step::Set(workspace.slot(var), Expr::input(workspace.slot(sum), part.ty)));
                var
            });
            let list = updates.entry(site).or_default();
            let (so_far, part) = (workspace.read(extreme), workspace.bind(list, "part", part));
            let holds = so_far.clone().binary(test, part.clone()).unary(Op::Not);
            list.push(Stmt::Check { kind: Check::Overflow, holds, site: workspace.site_like(site) });
            list.push(Stmt::Assign(extreme, so_far.binary(if adds { Op::Add } else { Op::Sub }, part)));
        }
    }
    let mut body = nest.body.clone();
    each_list(&mut body, &mut |list| {
        for stmt in std::mem::take(list) {
            if let Stmt::Check { site, .. } = &stmt {
                list.extend(updates.remove(site).into_iter().flatten());
            }
            list.push(stmt);
        }
    });
    (body, starts)
}

/// The parts of a term above and below zero.
fn by_sign(term: &Expr) -> Vec<(Expr, bool)> {
    let part = |op| term.clone().binary(op, Expr::int(term.ty, 0));
    if term.ty.is_signed() { vec![(part(Op::Max), true), (part(Op::Min), false)] } else { vec![(term.clone(), true)] }
}
