//! A way to run a nest in parallel: the proof that the compiler's passes take as their argument.

use crate::{Obstacle, Scatter, Selection};
use acc_ir::{ArrayId, Pos, Ty, VarId};

/// The *band* of a nest is its outermost loop and the loops perfectly nested in it. A loop is perfectly nested if
/// it is the last statement of its parent's body, after nothing but checks and `Let`s of variables that are never
/// assigned, none of which loads from an array that the nest writes.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Plan {
    /// The loops of the band whose iterations go to different threads, outermost first. Never empty. Their bounds
    /// depend only on inputs. A *point* is one value of each axis, and runs the rest of the nest in source order.
    pub axes: Vec<Axis>,
    /// The other loops of the band, with the reason why each runs in order inside a point.
    pub sequential: Vec<(Pos, Obstacle)>,
    /// One for each of the nest's carried scalars.
    pub roles: Vec<Role>,
    /// For the feedback: what each launch checks before it relies on this plan, such as `j < n`.
    pub guards: Vec<String>,
    /// Present if the nest does nothing but `to[e] = from[e]`, for one affine `e` and one element type.
    pub copy: Option<(ArrayId, ArrayId)>,
    /// The arrays of which several points may write one element. With these or selections, the axes are the outermost loops.
    pub scatters: Vec<Scatter>,
    pub selections: Vec<Selection>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Axis {
    /// The variable of the loop.
    pub var: VarId,
    /// 0 for the outermost loop of the band.
    pub depth: usize,
    pub at: Pos,
}

/// What a carried scalar turned out to be.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// Each thread runs the nest's own statements on a copy that starts at the identity.
    Reduction(Reduction),
    /// Each point assigns it before reading it, and nothing reads it after the nest.
    Private,
    /// Each point assigns it before reading it, and the value of the last point in source order survives.
    Last,
    /// It belongs to one of the plan's selections.
    Selected,
    /// Each point needs the value that the points before it have left. The axes are the outermost loops.
    Scan(Scan),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Scan {
    /// `None` if it only ever restarts.
    pub op: Option<ReductionOp>,
    /// A point may give it a value that owes nothing to the one before.
    pub restarts: bool,
    /// Its updates depend only on the scans of earlier stages.
    pub stage: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Reduction {
    pub op: ReductionOp,
    /// The first update.
    pub at: Pos,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ReductionOp {
    Sum,
    Product,
    /// By `min`, which skips a NaN.
    Min,
    Max,
    /// By `if x < least { least = x }`, which ignores a NaN `x` and keeps a NaN start.
    Least,
    Greatest,
    And,
    Or,
    Xor,
}

impl Plan {
    pub fn has_scans(&self) -> bool {
        self.roles.iter().any(|role| matches!(role, Role::Scan(_)))
    }
}

impl ReductionOp {
    /// As a `reduction` clause spells it.
    pub fn symbol(self, ty: Ty) -> &'static str {
        match self {
            ReductionOp::Sum => "+",
            ReductionOp::Product => "*",
            ReductionOp::Min | ReductionOp::Least => "min",
            ReductionOp::Max | ReductionOp::Greatest => "max",
            ReductionOp::And if ty == Ty::Bool => "&&",
            ReductionOp::Or if ty == Ty::Bool => "||",
            ReductionOp::And => "&",
            ReductionOp::Or => "|",
            ReductionOp::Xor => "^",
        }
    }
}
