//! `ACC_COMPARE`: runs a nest on its device, rewinds, and holds the plain loop's results against the device's.

use super::Launch;
use super::snapshot::Snapshot;
use crate::Device;
use crate::nest::Location;
use acc_analysis::{ReductionOp, Role};
use acc_ir::{ExprKind, Op, Ty, Value};

pub struct Comparison {
    location: &'static Location,
    device: Device,
    /// The device's results.
    arrays: Vec<(&'static str, Snapshot)>,
    scalars: Vec<Scalar>,
    /// The contract lets floats differ in their last bits: the nest is `fast`, or has a transcendental function.
    is_inexact: bool,
    points: f64,
}

struct Scalar {
    name: &'static str,
    place: *mut u8,
    value: Value,
    is_reordered: bool,
}

impl Launch<'_> {
    pub(super) fn save_for_comparison(&self) -> Vec<Snapshot> {
        self.call.bring_home(self.ready, self.arguments);
        self.arguments
            .arrays
            .iter()
            .zip(&self.survey.footprints)
            .map(|(array, it)| Snapshot::of(*array, &it.writes))
            .collect()
    }

    pub(super) fn rewind(&self, mut arrays: Vec<Snapshot>, values: Vec<Value>, device: Device) -> Comparison {
        self.call.bring_home(self.ready, self.arguments);
        arrays.iter_mut().for_each(Snapshot::exchange);
        let nest = &self.ready.linked.nest;
        // A piece's reduction may end up in any array.
        let reduces = |piece: &acc_rewrite::Piece| {
            piece.plan.roles.iter().any(|role| !matches!(role, Role::Last | Role::Private))
        };
        let mut is_inexact = nest.fast || self.rewritten.is_some_and(|it| it.recipe.pieces.iter().any(reduces));
        acc_ir::walk(&nest.body, &mut |stmt| {
            let is_approximate =
                |expr: &acc_ir::Expr| matches!(expr.kind, ExprKind::Op(Op::Math(it), _) if !it.is_exact());
            is_inexact |= stmt.exprs().iter().any(|expr| expr.any(&is_approximate));
        });
        let scalar = |(k, place): (usize, *mut u8)| Scalar {
            name: &nest.vars[nest.carried[k].var.0].name,
            place,
            value: values[k],
            is_reordered: self.rewritten.is_some()
                || matches!(self.plan.roles[k], Role::Reduction(it) if matches!(it.op, ReductionOp::Sum | ReductionOp::Product)),
        };
        Comparison {
            location: &self.call.source.location,
            device,
            arrays: nest.arrays.iter().map(|array| &*array.name).zip(arrays).collect(),
            scalars: self.ready.results(self.arguments).map(scalar).collect(),
            is_inexact,
            points: self.points(),
        }
    }
}

impl Comparison {
    pub fn report(self) {
        if let Some((name, device, host)) = self.first_difference() {
            eprintln!(
                "acc: compare  {}: `{name}` is {device} on {}, but {host} in the plain loop",
                self.location, self.device
            );
        }
    }

    fn first_difference(&self) -> Option<(String, Value, Value)> {
        let last_bits = if self.is_inexact { 1024.0 } else { 0.0 };
        for (name, saved) in &self.arrays {
            if let Some((index, device, host)) = saved.first_difference(|device, host| agree(device, host, last_bits)) {
                return Some((format!("{name}[{index}]"), device, host));
            }
        }
        self.scalars.iter().find_map(|scalar| {
            // SAFETY: the plain loop has just ended, so the variable that it has assigned is live.
            let host = unsafe { Value::read(scalar.value.ty(), scalar.place) };
            let roundings = if scalar.is_reordered { 1024.0 + self.points.sqrt() * 16.0 } else { last_bits };
            (!agree(scalar.value, host, roundings)).then(|| (scalar.name.into(), scalar.value, host))
        })
    }
}

/// Floats may differ by so many roundings, and any NaN is as good as another.
fn agree(a: Value, b: Value, roundings: f64) -> bool {
    let (x, y) = (a.as_f64(), b.as_f64());
    let epsilon = if a.ty() == Ty::F32 { f32::EPSILON.into() } else { f64::EPSILON };
    a == b
        || a.ty().is_float()
            && (x.is_nan() && y.is_nan() || (x - y).abs() <= roundings * epsilon * x.abs().min(y.abs()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_floats_get_a_tolerance_and_only_when_asked() {
        let float = |value| Value::float(Ty::F64, value);
        assert!(!agree(float(1.0), float(1.0 + f64::EPSILON), 0.0));
        assert!(agree(float(1.0), float(1.0 + f64::EPSILON), 4.0));
        assert!(agree(float(f64::NAN), float(-f64::NAN), 0.0));
        assert!(!agree(float(f64::INFINITY), float(1.0), 1024.0));
        assert!(!agree(Value::int(Ty::I64, 1 << 60), Value::int(Ty::I64, (1 << 60) + 1), 1024.0));
    }
}
