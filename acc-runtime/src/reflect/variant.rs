//! Facts about field-less enums, which need no derive: their layout gives them away.

use super::Slot;
use acc_ir::Ty;
use acc_link::{Fact, Tag};
use std::hash::{Hash, Hasher};
use std::marker::PhantomData;
use std::mem::{Discriminant, discriminant, needs_drop};

/// The number that all the bytes of a `T` make, if they are known to be initialised in every value.
const fn tag_type<T>() -> Option<Ty> {
    match (size_of::<T>(), size_of::<Discriminant<T>>()) {
        _ if needs_drop::<T>() => None,
        // Only a byte that always has a value can have one to spare.
        (1, _) if size_of::<Option<T>>() == 1 => Some(Ty::U8),
        // The discriminant that a `repr` asks for leaves no room for anything else.
        (2, 2) => Some(Ty::U16),
        (4, 4) => Some(Ty::U32),
        _ => None,
    }
}

pub(super) fn tag<T>() -> Option<Tag> {
    // The test is constant so that no other type pays for these functions.
    if const { tag_type::<T>().is_none() } {
        return None;
    }
    let ids = || [typeid::of::<T>(), typeid::of::<&T>(), typeid::of::<&&T>()];
    let is_negative = |value: *const u8| {
        let mut sign = Sign(false);
        // SAFETY: whoever calls this through `Tag::is_negative` passes the address of a `T`.
        discriminant(unsafe { &*value.cast::<T>() }).hash(&mut sign);
        sign.0
    };
    tag_type::<T>().map(|ty| Tag { ty, ids, is_negative })
}

/// Learns whether a discriminant is negative, since hashing is all that shows its number.
struct Sign(bool);

macro_rules! signed_writes {
    ($($write:ident $t:ty),*) => {$(
        fn $write(&mut self, number: $t) {
            self.0 = number < 0;
        }
    )*};
}

impl Hasher for Sign {
    signed_writes!(write_i8 i8, write_i16 i16, write_i32 i32, write_isize isize);

    fn write(&mut self, _: &[u8]) {}

    fn finish(&self) -> u64 {
        self.0.into()
    }
}

/// The operands of `==`, or of `!=`.
pub struct Compared<L: ?Sized, R: ?Sized, const IS_EQ: bool>(PhantomData<(Slot<L>, Slot<R>)>);

impl<L: ?Sized> Slot<L> {
    pub fn compared<const IS_EQ: bool, R: ?Sized>(self, _: Slot<R>) -> Compared<L, R, IS_EQ> {
        Compared(PhantomData)
    }
}

pub trait Comparable {
    fn equality(&self) -> Fact;
}

impl<L: PartialEq<R> + ?Sized, R: ?Sized, const IS_EQ: bool> Comparable for Compared<L, R, IS_EQ> {
    fn equality(&self) -> Fact {
        let are_equal = |left: *const u8, right: *const u8| {
            use crate::tile::thin;
            // SAFETY: whoever calls this through `Fact::Equality` passes the addresses of an `L` and an `R`.
            let (left, right) = unsafe { (&*thin::<L>(left.cast_mut()), &*thin::<R>(right.cast_mut())) };
            if IS_EQ { L::eq(left, right) } else { !L::ne(left, right) }
        };
        Fact::Equality([typeid::of::<L>(), typeid::of::<R>()], are_equal)
    }
}

pub trait NoComparable {
    fn equality(&self) -> Fact {
        Fact::Unused
    }
}

impl<L: ?Sized, R: ?Sized, const IS_EQ: bool> NoComparable for &Compared<L, R, IS_EQ> {}
