//! Fields that a `Deref` may lead to. One array can then go by two names, as `self.u` and `self.inner.u`.

use super::{Reach, types};
use crate::frame::Frame;
use crate::reflect::Slot;
use std::ops::Deref;

pub trait HasDeref {
    #[inline]
    fn has_deref(&self) -> bool {
        true
    }
}

impl<T: Deref + ?Sized> HasDeref for Slot<T> {}

pub trait HasNoDeref {
    #[inline]
    fn has_deref(&self) -> bool {
        false
    }
}

impl<T: ?Sized> HasNoDeref for &Slot<T> {}

impl Frame {
    /// Host code is about to use fields of a `base` that has a `Deref`. Each is given as the name of its type, and
    /// whether only its size is read. Returns whether they may lead to elements.
    pub fn through_deref(&self, base: Reach, fields: &[(&str, bool)]) -> bool {
        let is_idle = |&(ty, is_measured): &(&str, bool)| types::is_scalar(ty) || is_measured && types::is_sequence(ty);
        let may_alias = !fields.iter().all(is_idle);
        if may_alias {
            self.host(base);
        }
        may_alias
    }
}
