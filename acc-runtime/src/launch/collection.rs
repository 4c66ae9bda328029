//! The `Vec` that a nest fills for `collect`. It is empty until the launch has said how long it must be.

use super::Call;
use crate::capture::Arguments;
use crate::fail;
use crate::nest::Ready;
use crate::residency::{Held, Settle};
use acc_ir::{Expr, ExprKind, Nest, Stmt, Value};
use acc_link::{InputSource, Measure};
use std::alloc::{Layout, alloc_zeroed};

/// Fills an empty `Vec` with zeros. Returns whether it can.
///
/// # Safety
/// A nest has linked that assigns whole elements, so they consist of numbers.
pub unsafe fn make_room<T>(items: &mut Vec<T>, len: usize) -> bool {
    let Some(layout) = Layout::array::<T>(len).ok().filter(|it| it.size() > 0 && !std::mem::needs_drop::<T>()) else {
        return false;
    };
    // SAFETY: the size is not zero.
    let first = unsafe { alloc_zeroed(layout) };
    if !first.is_null() {
        // SAFETY: this is the layout of such a `Vec`, and zeros make numbers.
        *items = unsafe { Vec::from_raw_parts(first.cast(), len, len) };
    }
    !first.is_null()
}

impl Call<'_> {
    /// If the `Vec` is empty, gives the length that it needs, if that can be told, and sets the inputs to match.
    #[inline]
    pub(super) fn room_wanted(&self, ready: &Ready, inputs: &mut [Value]) -> Option<Option<usize>> {
        if !self.source.appended.is_empty() {
            return self.room_to_append(ready, inputs);
        }
        let capture = self.source.collection?;
        let is_length = |&k: &usize| match ready.linked.inputs[k] {
            InputSource::Length(array) => ready.capture_of(array) == Some(capture),
            InputSource::Measure(path, Measure::Len) => ready.linked.paths[path].capture == capture,
            _ => false,
        };
        let lengths = (0..inputs.len()).filter(is_length);
        if lengths.clone().any(|k| inputs[k].bits() != 0) {
            return None;
        }
        lengths.clone().for_each(|k| inputs[k] = Value::usize(usize::MAX));
        let count = trips(&ready.linked.nest, inputs);
        lengths.for_each(|k| inputs[k] = Value::usize(count.unwrap_or(0)));
        (count != Some(0)).then_some(count)
    }

    /// The `Vec` is about to move or die. It stays on the device only if a variable of the function's takes it over.
    pub(super) fn release_collection(&self, ready: &Ready, arguments: &Arguments) {
        let (Some(capture), mut held) = (self.source.collection, self.frame.held.borrow_mut()) else { return };
        let (Some(held), heir) = (held.as_deref_mut(), self.frame.take_heir()) else { return };
        for (_, array) in arguments.arrays.iter().enumerate().filter(|(k, _)| ready.capture_of(*k) == Some(capture)) {
            if let (Held::Device(resident), Some(heir)) = (&mut *held, heir)
                && let Some(entry) = resident.entries.iter_mut().find(|entry| entry.array.is(array))
            {
                (entry.owner, entry.name) = (self.frame.owner_for(heir), heir.name);
                continue;
            }
            held.settle_arrays(&|other, _| other.overlaps(array), Settle::Release).unwrap_or_else(|error| fail(error));
        }
    }
}

/// The end of the outermost loop, which starts at zero. None if it depends on data, or a check before it fails.
pub(super) fn trips(nest: &Nest, inputs: &[Value]) -> Option<usize> {
    let mut vars = vec![None; nest.vars.len()];
    for stmt in &nest.body {
        match stmt {
            Stmt::Let(var, value) => vars[var.0] = evaluate(value, inputs, &vars),
            Stmt::Check { holds, .. } if evaluate(holds, inputs, &vars)?.is_true() => {}
            Stmt::For(counted) => return evaluate(&counted.hi, inputs, &vars).map(|hi| hi.bits() as usize),
            _ => return None,
        }
    }
    None
}

/// None if it depends on data.
pub(super) fn evaluate(expr: &Expr, inputs: &[Value], vars: &[Option<Value>]) -> Option<Value> {
    match &expr.kind {
        ExprKind::Const(value) => Some(*value),
        ExprKind::Input(input) => Some(inputs[input.0]),
        ExprKind::Var(var) => vars[var.0],
        ExprKind::Op(op, operands) => {
            Some(op.apply(&operands.iter().map(|it| evaluate(it, inputs, vars)).collect::<Option<Vec<_>>>()?))
        }
        _ => None,
    }
}
