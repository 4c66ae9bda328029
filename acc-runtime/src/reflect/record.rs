//! Facts about structs and tuples, which need no derive: a closure that names a field is enough to find it.

use super::Slot;
use super::slot::conjure;
use acc_link::{Fact, Field, Shape, Type};

fn address_by<T: ?Sized, F: ?Sized, A: Fn(&T) -> *const F>(owner: *const u8) -> *const u8 {
    // SAFETY: whoever calls this through `Field::address` passes a live `T`, and `A` captures nothing.
    unsafe { conjure::<A>()(&*crate::tile::thin::<T>(owner.cast_mut())).cast() }
}

impl<T: ?Sized> Slot<T> {
    pub fn field<F: ?Sized, A: Fn(&T) -> *const F>(self, name: &'static str, _: A, ty: Fact) -> Fact {
        match ty {
            Fact::Type(ty) if size_of::<*const T>() == size_of::<*const u8>() => {
                Fact::Field(Field { owner: self.id(), name, ty, address: address_by::<T, F, A> })
            }
            _ => Fact::Unused,
        }
    }

    /// Whether a literal that starts with this word builds the struct itself, rather than a variant of an enum.
    fn is_called(self, word: &str) -> bool {
        let path = std::any::type_name::<T>().split('<').next().unwrap_or_default();
        // `Complex64` is an alias.
        word == "Self" || path == "num_complex::Complex" || path.rsplit("::").next() == Some(word)
    }

    /// A literal or a pattern. Unless it has a `..`, it names every field.
    pub fn literal(self, word: &str, is_whole: bool) -> Fact {
        match (self.is_called(word), is_whole) {
            (true, true) => Fact::Literal(self.outline()),
            (true, false) => self.fact(),
            _ => Fact::Unused,
        }
    }

    /// Whether this function is the constructor of a tuple struct, rather than of a variant or none at all.
    fn constructs<R: ?Sized>(self, result: Slot<R>) -> bool {
        self.name().strip_suffix("::{{constructor}}") == Some(result.name())
    }

    pub fn constructor<R: ?Sized>(self, result: Slot<R>) -> Fact {
        if self.constructs(result) { result.fact() } else { Fact::Unused }
    }

    /// The only field of a newtype, which no code has to name since it fills the struct.
    pub fn wrapped<R, F>(self, result: Slot<R>, _: Slot<F>) -> Fact {
        match self.constructs(result) && size_of::<R>() == size_of::<F>() {
            true => {
                Fact::Field(Field { owner: result.id(), name: "0", ty: Slot::<F>::EMPTY.sized(), address: |it| it })
            }
            false => Fact::Unused,
        }
    }

    pub fn literal_field<F, A: Fn(&T) -> *const F>(self, word: &str, name: &'static str, address: A) -> Fact {
        if self.is_called(word) {
            self.field(name, address, Fact::Type(Slot::<F>::EMPTY.sized()))
        } else {
            Fact::Unused
        }
    }
}

/// A type whose parts its own definition shows, and that is no container.
pub trait Compound {
    fn shape() -> Shape;
}

impl<T> Compound for Option<T> {
    fn shape() -> Shape {
        Shape::Optional(|| {
            let address = |this: *const u8| {
                // SAFETY: whoever calls this through `Field::address` passes the address of a live `Option<T>`.
                unsafe { &*this.cast::<Self>() }
                    .as_ref()
                    .map_or(std::ptr::null(), |payload| std::ptr::from_ref(payload).cast())
            };
            Field { owner: typeid::of::<Self>(), name: "Some", ty: Slot::<T>::EMPTY.sized(), address }
        })
    }
}

macro_rules! tuples {
    ($(($($part:ident $number:tt),*))*) => {$(
        impl<$($part),*> Compound for ($($part,)*) {
            fn shape() -> Shape {
                Shape::Tuple(|| vec![$(Field {
                    owner: typeid::of::<Self>(),
                    name: stringify!($number),
                    ty: Slot::<$part>::EMPTY.sized(),
                    address: |owner| owner.wrapping_add(std::mem::offset_of!(Self, $number)),
                }),*])
            }
        }
    )*};
}

tuples! { (A 0, B 1) (A 0, B 1, C 2) (A 0, B 1, C 2, D 3) (A 0, B 1, C 2, D 3, E 4) (A 0, B 1, C 2, D 3, E 4, F 5) }

/// What one `&` or `Box` leads to.
pub trait Peel<T: ?Sized> {
    fn peeled(&self) -> Slot<T> {
        Slot::EMPTY
    }
}

impl<T: ?Sized> Peel<T> for Slot<&T> {}
impl<T: ?Sized> Peel<T> for Slot<&mut T> {}
impl<T: ?Sized> Peel<T> for Slot<Box<T>> {}

pub trait NoPeel<T: ?Sized> {
    fn peeled(&self) -> Slot<T> {
        Slot::EMPTY
    }
}

impl<T: ?Sized> NoPeel<T> for &Slot<T> {}

pub(super) fn compound<T: Compound>() -> Type {
    Type { shape: T::shape(), ..Slot::<T>::EMPTY.sized() }
}
