//! A thread's points. A warp takes one stretch in several rounds, and in each its threads take neighbouring vectors.

use crate::build::{Arithmetic, Declarations, coordinate, rewrite, thread, when};
use crate::pass::{Draft, Registers};
use crate::schedule::{Parameter, loops};
use acc_ir::{Coordinate, Expr, ExprKind, Kernel, Op, Stmt, Ty, VarId, walk_mut};
use std::collections::BTreeMap;

pub struct Round<'a> {
    /// Of its first lane, along each dimension.
    positions: Vec<VarId>,
    /// For each lane, whether it is in the domain.
    inside: Vec<Expr>,
    windows: Vec<Registers<'a>>,
}

impl<'a> Round<'a> {
    /// Appends the loads of all rounds, so that they are in flight together.
    pub fn load_all(draft: &mut Draft<'a>, body: &mut Vec<Stmt>) -> Vec<Round<'a>> {
        let shape = draft.schedule.dimensions[0];
        let of_warp = Kernel::WARP * shape.span * shape.repeats;
        let in_warp = thread().with(Op::Rem, Kernel::WARP).with(Op::Mul, shape.span);
        let in_block = thread().with(Op::Div, Kernel::WARP).with(Op::Mul, of_warp).plus(in_warp);
        let origin =
            coordinate(Coordinate::Block, 0).cast(Ty::U64).with(Op::Mul, shape.width() * u64::from(shape.repeats));
        let first = draft.kernel.bind(body, "first_point", origin.plus(in_block.cast(Ty::U64)));
        let round = |k: u32| Round::load(draft, first.clone().offset(k * Kernel::WARP * shape.span), body);
        (0..shape.repeats).map(round).collect()
    }

    /// `number` counts the points in source order.
    fn load(draft: &mut Draft<'a>, mut number: Expr, body: &mut Vec<Stmt>) -> Round<'a> {
        let (rank, lanes) = (draft.positions.len(), draft.schedule.lanes());
        let mut positions = vec![];
        for dimension in 0..rank {
            let (count, mut position) = (draft.parameter(Parameter::Count(dimension)), number.clone());
            if dimension + 1 < rank {
                number = draft.kernel.bind(body, "row", number.binary(Op::Div, count.clone()));
                position = position.minus(number.clone().binary(Op::Mul, count));
            }
            if is_reversed(draft, dimension) {
                let last_vector = draft.end(dimension).offset(-1).with(Op::And, -i64::from(lanes));
                position = last_vector.minus(position);
            }
            let name = draft.kernel.vars[draft.positions[dimension].0].name.clone();
            positions.push(draft.kernel.declare(body, name, position));
        }
        // Only the outermost loop can run out. Before its start, the difference wraps to a large number.
        let ordinal = draft.kernel.read(positions[rank - 1]).minus(draft.start(rank - 1));
        let inside = |lane: u32| ordinal.clone().offset(lane).below(draft.parameter(Parameter::Count(rank - 1)));
        let inside = (0..lanes).map(inside).collect();

        std::mem::swap(&mut draft.positions, &mut positions);
        let windows: Vec<_> = (0..draft.schedule.windows.len()).map(|k| Registers::declare(draft, k, body)).collect();
        std::mem::swap(&mut draft.positions, &mut positions);
        body.extend(windows.iter().flat_map(Registers::load));
        Round { positions, inside, windows }
    }

    /// Runs these statements for each of its points, in source order.
    pub fn run(&self, draft: &mut Draft, point: &[Stmt]) -> Vec<Stmt> {
        let mut lanes: Vec<Stmt> = (0..)
            .zip(&self.inside)
            .map(|(lane, inside)| {
                let mut copy = self.copy(draft, point, lane);
                self.windows.iter().for_each(|window| window.serve(&mut copy, 0, lane));
                when(inside.clone(), copy)
            })
            .collect();
        if is_reversed(draft, 0) {
            lanes.reverse();
        }
        lanes
    }

    pub fn store(&self) -> impl Iterator<Item = Stmt> {
        self.windows.iter().flat_map(|window| window.store(0, &self.inside))
    }

    /// A copy with variables of its own.
    fn copy(&self, draft: &mut Draft, point: &[Stmt], lane: u32) -> Vec<Stmt> {
        let (mut copy, mut renamed) = (point.to_vec(), BTreeMap::<VarId, VarId>::new());
        walk_mut(&mut copy, &mut |stmt| {
            rewrite(stmt, &mut |node| {
                let ExprKind::Var(var) = node.kind else { return };
                match draft.positions.iter().position(|position| *position == var) {
                    Some(dimension) => *node = draft.kernel.read(self.positions[dimension]).offset(lane),
                    None => node.kind = ExprKind::Var(renamed.get(&var).copied().unwrap_or(var)),
                }
            });
            let declared = match stmt {
                Stmt::Let(var, _) => var,
                Stmt::For(counted) => &mut counted.var,
                Stmt::Assign(var, _) => return *var = renamed.get(var).copied().unwrap_or(*var),
                _ => return,
            };
            let original = draft.kernel.vars[declared.0].clone();
            let fresh = draft.kernel.add_var(original.name, original.ty);
            renamed.insert(std::mem::replace(declared, fresh), fresh);
        });
        copy
    }
}

fn is_reversed(draft: &Draft, dimension: usize) -> bool {
    loops(draft.nest)[draft.plan.axes[draft.schedule.dimensions[dimension].axis].depth].reverse
}
