//! How a site learns that its callee is a region before it has called it.

use super::Passing;
use crate::reflect::Slot;
use crate::residency::Path;
use std::any::TypeId;

/// What a caller has to know of a region.
pub struct Signature {
    pub name: &'static str,
    pub parameters: &'static [(Path, Passing)],
    /// The name of each parameter's type.
    pub types: Vec<&'static str>,
}

/// A function, which has a type of its own whatever path or alias names it.
#[derive(Clone, Copy)]
pub struct Function {
    pub id: TypeId,
    pub name: &'static str,
}

impl Function {
    pub fn of<F>(slot: Slot<F>) -> Function {
        Function { id: slot.id(), name: slot.name() }
    }
}

/// Gives the function that has a region's name in its module, the name of an item inside the region, and the signature.
pub struct Announcement(pub fn() -> (Function, &'static str, Signature));

inventory::collect!(Announcement);

pub(super) fn signature_of(wanted: TypeId) -> Option<Signature> {
    inventory::iter::<Announcement>().find_map(|announcement| {
        let (function, inner, signature) = announcement.0();
        // If the region lies in a block or an `impl` after all, the module's function is a namesake.
        let is_region = inner.strip_prefix(function.name).is_some_and(|rest| rest.starts_with("::__acc"));
        (function.id == wanted && is_region).then_some(signature)
    })
}

/// What the hidden method beside a region returns.
pub struct Marker<F>(pub F);

pub trait MaybeMarker {
    const SIGNATURE: Option<fn() -> Signature>;
}

impl MaybeMarker for () {
    const SIGNATURE: Option<fn() -> Signature> = None;
}

impl<F: Fn() -> Signature + Copy> MaybeMarker for Marker<F> {
    const SIGNATURE: Option<fn() -> Signature> = Some(|| {
        assert_eq!(size_of::<F>(), 0);
        // SAFETY: the macro makes a closure that captures nothing, so it has just one value, of no size.
        (unsafe { std::mem::zeroed::<F>() })()
    });
}

/// The closure would call the hidden method, and its type says whether the receiver has one.
pub fn marker<M: MaybeMarker>(_: impl FnOnce() -> M) -> Option<fn() -> Signature> {
    M::SIGNATURE
}
