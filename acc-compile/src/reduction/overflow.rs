//! Checked sums. No thread sees the running total that the plain loop would check. But every such total lies between
//! the start minus all that is subtracted and the start plus all that is added, so those two are summed as well.

use super::{Accumulator, Merge, Source};
use crate::build::Arithmetic;
use acc_analysis::{Plan, ReductionOp, SumCheck, sum_checks};
use acc_ir::{Expr, Kernel, Nest, Op, SiteId, Ty, Value};

/// How far one checked update moves its sum in one direction.
pub struct Movement {
    /// The check that this replaces.
    pub site: SiteId,
    pub source: Source,
    /// An `f64` that is never negative.
    pub distance: Expr,
}

pub fn movements(nest: &Nest, plan: &Plan) -> Vec<Movement> {
    let mut movements = vec![];
    for SumCheck { carried, site, op, terms } in sum_checks(nest, plan) {
        let (along, against) = match op {
            Op::AddOverflows => (Source::Gains(carried), Source::Losses(carried)),
            _ => (Source::Losses(carried), Source::Gains(carried)),
        };
        for term in terms {
            let amount = term.clone().cast(Ty::F64);
            if term.ty.is_signed() {
                movements.push(Movement { site, source: along, distance: amount.clone().with(Op::Max, 0) });
                movements.push(Movement { site, source: against, distance: amount.unary(Op::Neg).with(Op::Max, 0) });
            } else {
                movements.push(Movement { site, source: along, distance: amount });
            }
        }
    }
    movements
}

/// The accumulators of the movements. They take the slots after the carried scalars', and share them if those run
/// out, which only makes the bounds looser.
pub fn monitors(nest: &Nest, plan: &Plan) -> Vec<Accumulator> {
    let mut monitors: Vec<Accumulator> = vec![];
    for Movement { source, .. } in movements(nest, plan) {
        let slot = nest.carried.len() + monitors.len();
        if monitors.iter().any(|monitor| monitor.sources.contains(&source)) {
            continue;
        }
        match monitors.last_mut() {
            Some(last) if slot == Kernel::RESULT_SLOTS => last.sources.push(source),
            _ => {
                let name = if matches!(source, Source::Gains(_)) { "gains" } else { "losses" }.into();
                monitors.push(Accumulator {
                    name,
                    merge: Merge::By(ReductionOp::Sum),
                    ty: Ty::F64,
                    slot: Some(slot),
                    sources: vec![source],
                });
            }
        }
    }
    monitors
}

/// Whether an integer has room to move up by `gains`, and room to move down by `losses`.
pub fn stays_in_range(start: Value, gains: f64, losses: f64) -> bool {
    let room = |from: Value, to: Value| Value::from_bits(start.ty().unsigned(), to.bits().wrapping_sub(from.bits()));
    let fits = |distance: f64, room: Value| {
        // Sums of integers are exact below 2^53. Above, the margin covers 2^42 roundings in a row.
        let exact = distance < (1u64 << f64::MANTISSA_DIGITS) as f64;
        let bound = if exact { distance } else { distance * (1.0 + 1.0 / 1024.0) };
        bound < u128::MAX as f64 && bound as u128 <= room.bits()
    };
    fits(gains, room(start, start.ty().highest())) && fits(losses, room(start.ty().lowest(), start))
}
