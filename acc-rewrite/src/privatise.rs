//! Gives each iteration of a band its own copy of a scratch array.

use crate::Rewrite;
use crate::band::Band;
use crate::syntax::{all, each_list, each_node_mut, when};
use crate::workspace::Workspace;
use acc_analysis::Scratch;
use acc_ir::{Expr, ExprKind, Op, Stmt, Ty};

/// The copies lie in one temporary array, and the last iteration stores to the user's array as well.
pub fn privatise(workspace: &mut Workspace, band: &Band, proofs: &[Scratch]) -> Option<(Vec<Stmt>, Vec<Rewrite>)> {
    if proofs.is_empty() || band.has_conditions || band.loops.iter().any(|(_, iterations)| !iterations.is_rectangular) {
        return None;
    }
    let (mut prelude, mut body, mut rewrites) = (vec![], band.body.to_vec(), vec![]);
    let (number, copies) = band.numbering(workspace)?;
    let number = workspace.bind(&mut prelude, "iteration", number);
    let is_last = all((0..band.loops.len()).map(|depth| match band.loops[depth].0.reverse {
        true => band.position(workspace, depth).binary(Op::Eq, Expr::int(Ty::USIZE, 0)),
        false => {
            let next = band.position(workspace, depth).binary(Op::Add, Expr::int(Ty::USIZE, 1));
            next.binary(Op::Eq, band.count(workspace, depth))
        }
    }))?;
    let is_last = workspace.bind(&mut prelude, "is_last", is_last);

    for Scratch { array: shared, elements, is_recurrence, .. } in proofs {
        let acc_ir::Array { name, ty, .. } = workspace.tables.arrays[shared.0].clone();
        let private =
            workspace.temporary(format!("{name}_private"), ty, copies.checked_mul(elements.len() as u128)?)?;
        let first = workspace.size(format!("{name}_first"), Ty::USIZE, elements.start as i128);
        // The threads of a warp should touch neighbours. Along a recurrence, those threads are the band's iterations.
        let stride = if *is_recurrence { copies as i128 } else { elements.len() as i128 };
        let stride = workspace.size(format!("{name}_stride"), Ty::USIZE, stride);
        let moved = |index: Expr| {
            let element = index.binary(Op::Sub, first.clone());
            let (outer, inner) = if *is_recurrence { (element, number.clone()) } else { (number.clone(), element) };
            outer.binary(Op::Mul, stride.clone()).binary(Op::Add, inner)
        };
        each_node_mut(&mut body, &mut |node| match &mut node.kind {
            ExprKind::Load { array, index, .. } if array == shared => {
                (*array, **index) = (private, moved((**index).clone()))
            }
            _ => {}
        });
        each_list(&mut body, &mut |list| {
            for stmt in std::mem::take(list) {
                match stmt {
                    Stmt::Store { array, index, value, site } if array == *shared => {
                        let (index, value) = (workspace.bind(list, "index", index), workspace.bind(list, &name, value));
                        list.push(Stmt::Store {
                            array: private,
                            index: moved(index.clone()),
                            value: value.clone(),
                            site,
                        });
                        list.push(when(is_last.clone(), vec![Stmt::Store { array, index, value, site }]));
                    }
                    other => list.push(other),
                }
            }
        });
        rewrites.push(Rewrite::Privatised(name));
    }
    Some((workspace.freshened(vec![band.around([prelude, body].concat())]), rewrites))
}
