//! The step of an iterator at which a search ends. A device finds that, and the host takes the item or the exit there.

use crate::reflect::Slot;
use crate::tile::{Tile, fault};
use std::any::TypeId;
use std::mem::transmute_copy;

/// A search has found nothing.
pub const NO_STEP: usize = usize::MAX;

/// The items from this step on.
#[inline]
pub fn from_step<I: IntoIterator>(items: I, step: usize) -> I::IntoIter {
    let mut items = items.into_iter();
    if step > 0 {
        items.nth(step - 1);
    }
    items
}

/// The steps among which the host finds the item: just this one, or all from it on.
#[inline]
pub fn steps_at(step: usize, is_exact: bool) -> Tile<'static> {
    match step {
        NO_STEP => Tile::over(0, 0),
        _ => Tile::over(step, if is_exact { 1 } else { usize::MAX - step }),
    }
}

impl<R> Slot<R> {
    /// The result of `position`.
    #[inline]
    pub fn position_at(self, step: usize) -> R {
        assert!(typeid::of::<R>() == TypeId::of::<Option<usize>>(), "only the standard `position` links");
        // SAFETY: the types are the same.
        unsafe { transmute_copy(&Some(step).filter(|step| *step != NO_STEP)) }
    }
}

/// From the result of a search in one tile, its step if it is a `position`, and otherwise the tile's first.
pub trait Found<R> {
    fn step_of(&self, result: R, tile: &Tile, is_position: bool) -> usize;
}

impl<T> Found<Option<T>> for Slot<Option<T>> {
    #[inline]
    fn step_of(&self, result: Option<T>, tile: &Tile, is_position: bool) -> usize {
        match result {
            Some(offset) if is_position && typeid::of::<T>() == TypeId::of::<usize>() => {
                // SAFETY: the types are the same.
                tile.skip + unsafe { transmute_copy::<T, usize>(&offset) }
            }
            Some(_) => tile.skip,
            None => NO_STEP,
        }
    }
}

/// Lets the body of a tile compile for a user's own method of the same name. It is never run.
pub trait NoFound<R> {
    fn step_of(&self, _: R, _: &Tile, _: bool) -> usize {
        fault()
    }
}

impl<R> NoFound<R> for &Slot<R> {}
