//! The identity and the combining operation of each reduction.

use acc_analysis::ReductionOp;
use acc_ir::{Expr, Op, Ty, Value};

/// The value that changes no bit of what it is combined with.
pub fn identity(op: ReductionOp, ty: Ty) -> Value {
    use ReductionOp::*;
    match op {
        Sum if ty.is_float() => Value::float(ty, -0.0),
        Min | Max if ty.is_float() => Value::float(ty, f64::NAN),
        Sum | Or | Xor => Value::zero(ty),
        Product => Value::int(ty, 1),
        Min | Least => ty.highest(),
        Max | Greatest => ty.lowest(),
        And => Value::from_bits(ty, u128::MAX),
    }
}

/// Joins two partial results. Integers wrap.
pub fn combine(op: ReductionOp, earlier: Value, later: Value) -> Value {
    match combiner(op) {
        Combiner::Apply(op) => op.apply(&[earlier, later]),
        Combiner::ReplaceIf(beats) => Op::Select.apply(&[beats.apply(&[later, earlier]), later, earlier]),
    }
}

/// [`combine`], in a kernel.
pub fn combined(op: ReductionOp, earlier: Expr, later: Expr) -> Expr {
    match combiner(op) {
        Combiner::Apply(op) => earlier.binary(op, later),
        Combiner::ReplaceIf(beats) => later.clone().binary(beats, earlier.clone()).select(later, earlier),
    }
}

pub enum Combiner {
    Apply(Op),
    ReplaceIf(Op),
}

pub fn combiner(op: ReductionOp) -> Combiner {
    match op {
        ReductionOp::Sum => Combiner::Apply(Op::Add),
        ReductionOp::Product => Combiner::Apply(Op::Mul),
        ReductionOp::Min => Combiner::Apply(Op::Min),
        ReductionOp::Max => Combiner::Apply(Op::Max),
        ReductionOp::Least => Combiner::ReplaceIf(Op::Lt),
        ReductionOp::Greatest => Combiner::ReplaceIf(Op::Gt),
        ReductionOp::And => Combiner::Apply(Op::And),
        ReductionOp::Or => Combiner::Apply(Op::Or),
        ReductionOp::Xor => Combiner::Apply(Op::Xor),
    }
}
