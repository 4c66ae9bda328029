//! Makes each thread run a tile of points, with all its loads issued first and its windows held in registers.
//!
//! The points are built twice: as straight-line code for a block that lies wholly inside the domain, and under
//! predicates for a block on an edge. Both copies use the same loads. That keeps the loads first: where a load has one
//! user, the vendor's compiler moves it down there to save a register, and the thread waits for memory many times.

use super::Draft;
use super::registers::Registers;
use crate::build::{Arithmetic, Declarations, all, rewrite, when};
use crate::schedule::Parameter;
use acc_ir::{Expr, ExprKind, Op, Stmt, VarId, walk_mut};
use std::collections::BTreeMap;

#[derive(Clone, Copy, PartialEq)]
enum Place {
    Interior,
    Edge,
}

pub fn tile(draft: &mut Draft) {
    if draft.schedule.windows.is_empty() {
        return;
    }
    let point = std::mem::take(&mut draft.kernel.body);
    let mut body = vec![];
    let windows: Vec<Registers> =
        (0..draft.schedule.windows.len()).map(|window| Registers::declare(draft, window, &mut body)).collect();
    body.extend(windows.iter().flat_map(Registers::load));
    let [then, otherwise] = [Place::Interior, Place::Edge].map(|place| unroll(draft, &point, &windows, place));
    body.push(Stmt::If { condition: is_interior(draft), then, otherwise });
    draft.kernel.body = body;
}

fn is_interior(draft: &Draft) -> Expr {
    let origin = |dimension: usize| draft.kernel.read(draft.origins[dimension]);
    let dimensions = draft.schedule.dimensions.iter().enumerate().filter(|(_, dimension)| dimension.span > 1);
    let ends = dimensions.map(|(d, dimension)| origin(d).offset(dimension.width()).binary(Op::Le, draft.end(d)));
    all(std::iter::once(origin(0).binary(Op::Ge, draft.start(0))).chain(ends))
}

fn unroll(draft: &mut Draft, point: &[Stmt], windows: &[Registers], place: Place) -> Vec<Stmt> {
    let schedule = draft.schedule;
    let mut body = vec![];
    let lanes: Vec<Expr> = (0..schedule.lanes())
        .map(|lane| match place {
            Place::Interior => all([]),
            Place::Edge => {
                // Before the start, the difference wraps to a large number.
                let ordinal = draft.position(0).minus(draft.start(0)).offset(lane);
                let inside = ordinal.below(draft.parameter(Parameter::Count(0)));
                draft.kernel.bind(&mut body, format!("inside_{lane}"), inside)
            }
        })
        .collect();
    for row in 0..schedule.rows() {
        let mut statements = vec![];
        for (lane, inside) in (0..).zip(&lanes) {
            let mut copy = copy_at(draft, point, [lane, row]);
            windows.iter().for_each(|window| window.serve(&mut copy, row, lane));
            statements.push(when(inside.clone(), copy));
        }
        statements.extend(windows.iter().flat_map(|window| window.store(row, &lanes)));
        // The sweep has tested the first row.
        if place == Place::Edge && row > 0 {
            body.push(when(draft.position(1).offset(row).below(draft.end(1)), statements));
        } else {
            body.extend(statements);
        }
    }
    body
}

/// A copy of the point with variables of its own, moved along x and y.
fn copy_at(draft: &mut Draft, point: &[Stmt], offsets: [u32; 2]) -> Vec<Stmt> {
    let mut copy = point.to_vec();
    let mut renamed: BTreeMap<VarId, VarId> = BTreeMap::new();
    walk_mut(&mut copy, &mut |stmt| {
        rewrite(stmt, &mut |node| {
            let ExprKind::Var(var) = node.kind else { return };
            if let Some((_, offset)) = draft.positions.iter().zip(offsets).find(|(position, _)| **position == var) {
                *node = node.clone().offset(offset);
            } else if let Some(&fresh) = renamed.get(&var) {
                node.kind = ExprKind::Var(fresh);
            }
        });
        match stmt {
            Stmt::Let(var, value) => {
                let fresh = draft.kernel.add_var(draft.kernel.vars[var.0].name.clone(), value.ty);
                renamed.insert(std::mem::replace(var, fresh), fresh);
            }
            Stmt::Assign(var, _) => *var = renamed.get(var).copied().unwrap_or(*var),
            Stmt::Thread(stmt) => {
                stmt.filled_mut().iter_mut().for_each(|var| *var = renamed.get(var).copied().unwrap_or(*var))
            }
            // A tiled point has no loops, so nothing else declares a variable.
            _ => {}
        }
    });
    copy
}
