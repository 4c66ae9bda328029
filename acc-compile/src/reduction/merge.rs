//! Joins the partial results of two threads.

use super::{Accumulator, combined};
use crate::build::{Arithmetic, Declarations, when};
use acc_analysis::ReductionOp;
use acc_ir::{Expr, Kernel, Op, Stmt, VarId};

#[derive(Clone, Debug, PartialEq)]
pub enum Merge {
    By(ReductionOp),
    /// The rank of a selection, which is zero if nothing was taken. Its followers come next, the keys first.
    Contest {
        are_max: Vec<bool>,
        ties_go_late: bool,
        followers: usize,
    },
    /// It goes with the winner of the contest before it.
    Follows,
}

/// Makes `own` the results for both threads.
pub fn merge(kernel: &Kernel, accumulators: &[Accumulator], own: &[VarId], other: &[Expr]) -> Vec<Stmt> {
    let ours = |k: usize| kernel.read(own[k]);
    let join = |(k, accumulator): (usize, &Accumulator)| match &accumulator.merge {
        Merge::By(op) => Some(Stmt::Assign(own[k], combined(*op, ours(k), other[k].clone()))),
        Merge::Contest { are_max, ties_go_late, followers } => {
            let beats = |k: usize, is_max| other[k].clone().binary(if is_max { Op::Gt } else { Op::Lt }, ours(k));
            let wins = are_max.iter().enumerate().rfold(beats(k, *ties_go_late), |on_tie, (key, is_max)| {
                other[k + 1 + key].clone().binary(Op::Eq, ours(k + 1 + key)).select(on_tie, beats(k + 1 + key, *is_max))
            });
            let wins = other[k].clone().with(Op::Ne, 0).binary(Op::And, ours(k).with(Op::Eq, 0).binary(Op::Or, wins));
            Some(when(wins, (k..=k + followers).map(|k| Stmt::Assign(own[k], other[k].clone())).collect()))
        }
        Merge::Follows => None,
    };
    accumulators.iter().enumerate().filter_map(join).collect()
}
