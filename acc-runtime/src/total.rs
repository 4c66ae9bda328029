//! The hidden variable in which an iterator chain gathers its result.

use crate::reflect::Slot;
use acc_ir::{Ty, Value};
use acc_link::{Fact, Shape, Type};
use std::any::TypeId;
use std::marker::PhantomData;
use std::mem::transmute_copy;

/// Stands for a variable of type `R`, which the macro cannot make a value of. A nest links only if `R` is a
/// primitive, for `sum` a `Complex`, or for `min` and `max` an `Option` of one.
#[repr(C)]
pub struct Total<R> {
    bits: u128,
    result: PhantomData<fn() -> R>,
}

macro_rules! with_each_integer {
    ($action:ident) => {
        $action!(usize isize i8 i16 i32 i64 i128 u8 u16 u32 u64 u128)
    };
}

impl<R> Slot<R> {
    /// Gives a value the type that the context wants of the chain.
    #[inline(always)]
    pub fn same(self, value: R) -> R {
        value
    }

    /// The total of no items, for a consumer other than `fold`.
    #[inline]
    pub fn total(self, consumer: &str) -> Total<R> {
        let mut total = Total { bits: 0, result: PhantomData };
        let fact = if matches!(consumer, "min" | "max") { self.payload() } else { self.fact() };
        if let Fact::Type(Type { shape: Shape::Scalar(ty), .. }) = fact {
            let start = match consumer {
                "min" => ty.highest(),
                "max" => ty.lowest(),
                "sum" if ty.is_float() => Value::float(ty, -0.0),
                "product" | "all" => Value::int(ty, 1),
                _ => Value::zero(ty),
            };
            // SAFETY: there is room for any primitive.
            unsafe { start.write((&raw mut total.bits).cast()) };
        }
        total
    }

    /// The fact of `T`, if this is an `Option<T>` of an integer.
    #[inline]
    pub fn payload(self) -> Fact {
        macro_rules! find {
            ($($t:ident)*) => { [$((TypeId::of::<Option<$t>>(), stringify!($t))),*].into_iter().find(|(id, _)| *id == self.id()) };
        }
        let ty = with_each_integer!(find).and_then(|(_, name)| Ty::from_name(name));
        Fact::Type(Type { shape: ty.map_or(Shape::Other, Shape::Scalar), ..self.outline() })
    }
}

#[inline]
fn is_complex(name: &str) -> bool {
    matches!(name, "num_complex::Complex<f32>" | "num_complex::Complex<f64>")
}

impl<R> Total<R> {
    /// Takes the result of the plain chain.
    #[inline]
    pub fn note(&mut self, result: &R) {
        if Slot::of(result).is_scalar() || is_complex(std::any::type_name::<R>()) {
            // SAFETY: there is room for any primitive, or two floats.
            unsafe { (&raw mut self.bits).cast::<R>().copy_from_nonoverlapping(result, 1) };
        }
    }

    /// Takes the result of a plain `min` or `max`.
    #[inline]
    pub fn note_extreme(&mut self, result: &R, is_found: &mut bool) {
        macro_rules! convert {
            ($($t:ident)*) => {$(
                if typeid::of::<R>() == TypeId::of::<Option<$t>>()
                    // SAFETY: the types are the same.
                    && let Some(best) = unsafe { transmute_copy::<R, Option<$t>>(result) }
                {
                    *is_found = true;
                    // SAFETY: there is room for any primitive.
                    unsafe { (&raw mut self.bits).cast::<$t>().write(best) };
                }
            )*};
        }
        with_each_integer!(convert);
    }

    /// # Safety
    /// A nest has run with this as a capture of type `R`.
    #[inline]
    pub unsafe fn value(self) -> R {
        // SAFETY: linking has shown that `R` is a primitive or a `Complex`, and one has been written here.
        unsafe { (&raw const self.bits).cast::<R>().read_unaligned() }
    }

    /// The result of `min` or `max`.
    #[inline]
    pub fn extreme(self, is_found: bool) -> R {
        macro_rules! convert {
            ($($t:ident)*) => {$(
                if typeid::of::<R>() == TypeId::of::<Option<$t>>() {
                    // SAFETY: any bits make an integer, and `R` is this `Option`.
                    return unsafe { transmute_copy(&is_found.then_some(transmute_copy::<u128, $t>(&self.bits))) };
                }
            )*};
        }
        with_each_integer!(convert);
        unreachable!("only the extreme of integers links")
    }
}
