//! Reductions, in an order that depends only on the launch: each thread accumulates its points, each block leaves one
//! partial result in scratch memory, and a second kernel of one block combines those.

mod algebra;
mod block;
mod finish;
mod overflow;

pub use algebra::{combine, combined, identity};
pub use block::across_block;
pub use finish::finish;
pub use overflow::{Movement, movements, stays_in_range};

use acc_analysis::{Plan, ReductionOp, Role};
use acc_ir::{Buffer, Expr, Nest, Ty};

/// A value that is reduced over all points.
#[derive(Clone, Debug)]
pub struct Accumulator {
    pub name: String,
    pub op: ReductionOp,
    pub ty: Ty,
    /// Where the total is published.
    pub slot: usize,
    pub sources: Vec<Source>,
}

/// What goes into an accumulator. Each variant holds the index of a carried scalar.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Source {
    Scalar(usize),
    /// How far a checked sum has moved up.
    Gains(usize),
    /// How far it has moved down.
    Losses(usize),
}

impl Accumulator {
    pub fn identity(&self) -> Expr {
        identity(self.op, self.ty).into()
    }

    /// The scratch buffer, with one element for each block.
    pub fn partials(&self, written: bool) -> Buffer {
        Buffer { name: format!("{}_partials", self.name), ty: self.ty, written }
    }
}

/// One for each scratch buffer.
pub fn accumulators(nest: &Nest, plan: &Plan) -> Vec<Accumulator> {
    let mut accumulators = vec![];
    for (slot, (carried, role)) in nest.carried.iter().zip(&plan.roles).enumerate() {
        if let Role::Reduction(reduction) = role {
            let (name, ty) = (nest.vars[carried.var.0].name.clone(), nest.vars[carried.var.0].ty);
            accumulators.push(Accumulator { name, op: reduction.op, ty, slot, sources: vec![Source::Scalar(slot)] });
        }
    }
    accumulators.extend(overflow::monitors(nest, plan));
    accumulators
}
