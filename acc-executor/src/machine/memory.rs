//! Loads and stores. Each index is tested before it is used.

use super::{Lane, Registers, with_bits};
use crate::program::{Access, AccessKind, Array, Space};
use crate::violation::{Flaw, Offence};
use crate::{RawBuffer, garbage};
use std::ops::Range;
use std::ptr;

/// Performs an access for the given lanes.
///
/// # Safety
/// `buffer` holds `array`, and is as [`run_blocks`](crate::Program::run_blocks) demands.
pub(super) unsafe fn perform<'a>(
    access: &'a Access,
    array: &Array,
    buffer: RawBuffer,
    registers: &mut Registers,
    runs: &[Range<usize>],
) -> Result<(), Offence<'a>> {
    let indices = registers.lanes::<usize>(access.index);
    if access.kind.writes() && array.space == (Space::Global { written: false }) {
        return Err(access.offence(runs[0].start, indices[runs[0].start], Flaw::ReadOnly));
    }
    if access.kind.is_atomic() {
        // SAFETY: the caller vouches for the buffer.
        return unsafe { super::atomic::perform(access, array, buffer, registers, runs) };
    }
    let (len, width) = (buffer.bytes / array.ty.bytes(), access.values.len());
    if width > 1
        && let Some(lane) = runs.iter().cloned().flatten().find(|&lane| indices[lane] & (width - 1) != 0)
    {
        return Err(access.offence(lane, indices[lane], Flaw::Misaligned));
    }
    let padded_len = buffer.bytes.next_multiple_of(16) / array.ty.bytes();
    for (offset, &value) in access.values.iter().enumerate() {
        let outcome = with_bits!(array.ty, T => {
            let elements = Elements { base: buffer.base.cast::<T>(), len, offset };
            if access.kind == AccessKind::Store {
                // SAFETY: the buffer is marked as written, so the caller vouches for it.
                unsafe { elements.scatter(registers.lanes(access.index), registers.lanes(value), runs) }
            } else {
                let (out, others) = registers.split::<T>(value);
                let reach = if access.kind == AccessKind::LoadAhead { padded_len } else { len };
                // SAFETY: the caller vouches for the buffer.
                unsafe { elements.gather(others.lanes(access.index), out, runs, reach, garbage(array.ty).bits() as T) }
            }
        });
        outcome.map_err(|(lane, element)| access.offence(lane, element, Flaw::OutOfRange { len }))?;
    }
    Ok(())
}

/// One element of each lane's vector: that at `offset` past its index. Indices are aligned, so `|` adds it.
struct Elements<T> {
    base: *mut T,
    len: usize,
    offset: usize,
}

/// A lane, and the element outside the array that it asked for.
type Stray = (usize, usize);

impl<T: Lane> Elements<T> {
    /// Elements from `len` up to `reach` are padding, and read as `padding`.
    ///
    /// # Safety
    /// The indexed elements below `len` are valid for reading.
    unsafe fn gather(
        self,
        indices: &[usize],
        out: &mut [T],
        runs: &[Range<usize>],
        reach: usize,
        padding: T,
    ) -> Result<(), Stray> {
        for run in runs {
            let (indices, out) = (&indices[run.clone()], &mut out[run.clone()]);
            if let Some(first) = self.consecutive(indices) {
                // SAFETY: all the elements are in range, and no buffer overlaps a register.
                unsafe { ptr::copy_nonoverlapping(first, out.as_mut_ptr().cast(), size_of_val(out)) };
                continue;
            }
            for (lane, (out, index)) in run.clone().zip(out.iter_mut().zip(indices)) {
                *out = match index | self.offset {
                    // SAFETY: the element is in range.
                    element if element < self.len => unsafe { self.base.wrapping_add(element).read_unaligned() },
                    element if element < reach => padding,
                    element => return Err((lane, element)),
                };
            }
        }
        Ok(())
    }

    /// # Safety
    /// The indexed elements below `len` are valid for writing.
    unsafe fn scatter(self, indices: &[usize], values: &[T], runs: &[Range<usize>]) -> Result<(), Stray> {
        for run in runs {
            let (indices, values) = (&indices[run.clone()], &values[run.clone()]);
            if let Some(first) = self.consecutive(indices) {
                // SAFETY: all the elements are in range, and no buffer overlaps a register.
                unsafe { ptr::copy_nonoverlapping(values.as_ptr().cast(), first, size_of_val(values)) };
                continue;
            }
            for (lane, (&value, index)) in run.clone().zip(values.iter().zip(indices)) {
                match index | self.offset {
                    // SAFETY: the element is in range.
                    element if element < self.len => unsafe { self.base.wrapping_add(element).write_unaligned(value) },
                    element => return Err((lane, element)),
                }
            }
        }
        Ok(())
    }

    /// The address of the first element, if the indices count up by one within the array and are worth a block copy.
    #[inline]
    fn consecutive(&self, indices: &[usize]) -> Option<*mut u8> {
        let &[first, _, _, .., last] = indices else { return None };
        let likely = self.offset == 0 && last < self.len && last.checked_sub(first) == Some(indices.len() - 1);
        // Without an early exit, this is vectorised.
        let strays = || indices.iter().zip(&indices[1..]).fold(0, |bits, (a, b)| bits | (b.wrapping_sub(*a) ^ 1));
        (likely && strays() == 0).then(|| self.base.wrapping_add(first).cast())
    }
}
