//! Reductions, in an order that depends only on the launch: each thread accumulates its points, each block leaves one
//! partial result in scratch memory, and a second kernel of one block combines those.

mod algebra;
mod block;
mod finish;
mod merge;
mod overflow;

pub use algebra::{Combiner, combine, combined, combiner, identity};
pub use block::across_block;
pub use finish::finish;
pub use merge::Merge;
pub use overflow::{Movement, movements, stays_in_range};

use acc_analysis::{Plan, Role};
use acc_ir::{ArrayId, Buffer, Expr, Nest, Ty};

/// A value that is reduced over all points.
#[derive(Clone, Debug)]
pub struct Accumulator {
    pub name: String,
    pub merge: Merge,
    pub ty: Ty,
    /// Where the total is published, if the host needs it.
    pub slot: Option<usize>,
    pub sources: Vec<Source>,
}

/// What goes into an accumulator. The first three hold the index of a carried scalar.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Source {
    Scalar(usize),
    /// How far a checked sum has moved up.
    Gains(usize),
    /// How far it has moved down.
    Losses(usize),
    /// An element of a scattered array that is the same for all points.
    Cell(usize),
    /// How far the checked sums in an array have moved in all, and how near any came to an end of its type.
    Swing(ArrayId),
    Room(ArrayId),
    /// Of the selection with this index.
    Rank(usize),
    Key(usize, usize),
    /// The hit of a search is a check that failed.
    Failed,
}

impl Accumulator {
    pub fn identity(&self) -> Expr {
        if let Merge::By(op) = self.merge { identity(op, self.ty).into() } else { Expr::int(self.ty, 0) }
    }

    /// What a thread starts with.
    pub fn start(&self, nest: &Nest) -> Expr {
        match (&self.merge, self.sources[0]) {
            (Merge::Follows, Source::Scalar(carried)) => Expr::input(nest.carried[carried].start, self.ty),
            _ => self.identity(),
        }
    }

    /// The scratch buffer, with one element for each block.
    pub fn partials(&self) -> Buffer {
        Buffer { name: format!("{}_partials", self.name), ty: self.ty, written: true }
    }
}

/// One for each scratch buffer.
pub fn accumulators(nest: &Nest, plan: &Plan) -> Vec<Accumulator> {
    let mut accumulators = vec![];
    for (slot, (carried, role)) in nest.carried.iter().zip(&plan.roles).enumerate() {
        if let Role::Reduction(reduction) = role {
            let (name, ty) = (nest.vars[carried.var.0].name.clone(), nest.vars[carried.var.0].ty);
            accumulators.push(Accumulator {
                name,
                merge: Merge::By(reduction.op),
                ty,
                slot: Some(slot),
                sources: vec![Source::Scalar(slot)],
            });
        }
    }
    accumulators.extend(overflow::monitors(nest, plan));
    accumulators.extend(crate::contention::scatter_accumulators(nest, plan));
    accumulators.extend(crate::contention::selection_accumulators(nest, plan));
    accumulators
}
