//! Private copies of the variables that a loop uses.
//!
//! A launch takes the addresses of its captures. From then on, the optimiser must assume that a store to any element
//! may change them, so it reloads each length and pointer after each store, and vectorises nothing. A loop that goes
//! through copies, whose addresses nobody has seen, is as fast as in a function without directives.

use crate::nest::{Ready, Source};
use crate::reflect::Slot;
use crate::tile::thin;
use acc_link::{ArraySource, InputSource, Sequence, Shape, Step};
use std::mem::MaybeUninit;

/// The largest value that is copied, in bytes.
const LARGEST: usize = 1024;

/// Room for a copy.
#[repr(align(16))]
pub struct StandIn(MaybeUninit<[u8; LARGEST]>);

/// For a variable, and for what it refers to. In one value they would point at themselves, and stay in memory.
type Rooms<'a> = (&'a mut StandIn, &'a mut StandIn);

impl StandIn {
    #[inline(always)]
    pub fn vacant() -> StandIn {
        StandIn(MaybeUninit::uninit())
    }
    /// Gives the address of a copy, or the same address if the value does not fit.
    ///
    /// # Safety
    /// The address is that of a live `T`.
    #[inline(always)]
    unsafe fn take<T>(&mut self, address: *mut u8) -> *mut u8 {
        if size_of::<T>() > LARGEST || align_of::<T>() > align_of::<StandIn>() {
            return address;
        }
        let copy = self.0.as_mut_ptr().cast::<MaybeUninit<T>>();
        // SAFETY: the value is live, and fits. Another thread may be changing an atomic field in it; such bytes stay
        // uninterpreted, since no nest that uses one links.
        unsafe { copy.write(address.cast::<MaybeUninit<T>>().read_unaligned()) };
        copy.cast()
    }
}

/// Makes the copies for a variable of this type. Rust picks the first of these traits that applies.
///
/// In each, the address is that of a live variable of the slot's type, and `Ready::has_faithful_copies` holds.
pub trait CopyReference<T> {
    /// # Safety
    /// As above.
    unsafe fn stand_in(&self, address: *mut u8, room: Rooms) -> *mut T;
}

impl<'a, T> CopyReference<&'a T> for &&Slot<&'a T> {
    #[inline(always)]
    unsafe fn stand_in(&self, address: *mut u8, room: Rooms) -> *mut &'a T {
        // SAFETY: the caller vouches for the reference.
        unsafe { follow::<T>(address, room) }.cast()
    }
}

impl<'a, T> CopyReference<&'a mut T> for &&Slot<&'a mut T> {
    #[inline(always)]
    unsafe fn stand_in(&self, address: *mut u8, room: Rooms) -> *mut &'a mut T {
        // SAFETY: the caller vouches for the reference.
        unsafe { follow::<T>(address, room) }.cast()
    }
}

/// # Safety
/// The address is that of a live reference to a `T`.
#[inline(always)]
unsafe fn follow<T>(address: *mut u8, room: Rooms) -> *mut *mut u8 {
    let reference = room.0.0.as_mut_ptr().cast::<*mut u8>();
    // SAFETY: the caller vouches for the reference, and there is room for one.
    unsafe {
        let target = address.cast::<*mut u8>().read_unaligned();
        // It may be a number that the loop assigns.
        let is_number = size_of::<T>() <= size_of::<u128>() && !std::mem::needs_drop::<T>();
        reference.write(if is_number { target } else { room.1.take::<T>(target) });
    }
    reference
}

pub trait CopyValue<T> {
    /// # Safety
    /// As for [`CopyReference`].
    unsafe fn stand_in(&self, address: *mut u8, room: Rooms) -> *mut T;
}

impl<T> CopyValue<T> for &Slot<T> {
    #[inline(always)]
    unsafe fn stand_in(&self, address: *mut u8, room: Rooms) -> *mut T {
        // SAFETY: the caller vouches for the value.
        unsafe { room.0.take::<T>(address) }.cast()
    }
}

/// Lets the code compile for a value of no fixed size. No such nest links.
pub trait CopyNothing<T: ?Sized> {
    /// # Safety
    /// As for [`CopyReference`].
    unsafe fn stand_in(&self, address: *mut u8, _: Rooms) -> *mut T {
        thin(address)
    }
}

impl<T: ?Sized> CopyNothing<T> for Slot<T> {}

impl Ready {
    /// Whether no element that the nest writes lies in what is copied.
    pub fn has_faithful_copies(&self) -> bool {
        let is_copied = |sequence: &Sequence| {
            sequence.storage.inline && sequence.fixed_len.is_none_or(|len| len * (sequence.element)().size <= LARGEST)
        };
        !(0..self.written.len()).filter(|&array| self.written[array]).any(|array| match self.linked.arrays[array] {
            ArraySource::Capture(capture) => is_copied(self.sequence(capture)),
            ArraySource::Path(path) => {
                let mut steps = self.linked.paths[path].steps.iter();
                let outermost = steps.find(|step| matches!(step, Step::Elements(_) | Step::Cells(_)));
                matches!(outermost, Some(Step::Elements(sequence)) if is_copied(sequence))
            }
            _ => false,
        })
    }

    /// Whether the whole loop can run on copies, with the assigned variables copied back after it.
    pub fn can_run_on_copies(&self, source: &Source, exclusive: &[bool]) -> bool {
        let is_variable = |carried: &acc_ir::Carried| match self.linked.inputs[carried.start.0] {
            InputSource::Capture(capture) => match self.types[capture].shape {
                Shape::Scalar(_) => exclusive[capture],
                shape => matches!(shape, Shape::Reference(_)),
            },
            _ => false,
        };
        let can_copy = |capture: usize| {
            let (ty, is_written) = (&self.types[capture], |array| self.written[array]);
            !(source.uses[capture].is_copied && ty.needs_drop)
                && (ty.size <= LARGEST
                    || matches!(ty.shape, Shape::Sequence(_))
                        && !(0..self.written.len()).any(|k| is_written(k) && self.capture_of(k) == Some(capture)))
        };
        self.has_faithful_copies()
            && self.linked.nest.carried.iter().all(is_variable)
            && (0..self.types.len()).all(can_copy)
    }
}
