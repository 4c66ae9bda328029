//! Facts about the arrays of `ndarray`.

use super::Slot;
use super::record::Compound;
use acc_link::{Grid, GridLayout, Shape};
use ndarray::{ArrayBase, ArrayRef, Data, Dimension, OwnedRepr, ViewRepr};
use std::ops::Deref;

fn grid<G: Deref<Target = ArrayRef<A, D>>, A, D: Dimension>() -> Shape {
    let layout = |this: *const u8| {
        // SAFETY: whoever calls this through `Grid::layout` passes the address of a live `G`.
        let array: &ArrayRef<A, D> = unsafe { &*this.cast::<G>() };
        let axes = std::array::from_fn(|k| array.shape().get(k).map_or((1, 0), |&len| (len, array.strides()[k])));
        GridLayout { origin: array.as_ptr().cast_mut().cast(), axes, rank: array.ndim() }
    };
    Shape::Grid(Grid { element: || Slot::<A>::EMPTY.sized(), rank: D::NDIM, layout })
}

/// Storage that a write does not first copy.
pub trait Unshared {}
impl<A> Unshared for OwnedRepr<A> {}
impl<A> Unshared for ViewRepr<A> {}

impl<S: Data + Unshared, D: Dimension> Compound for ArrayBase<S, D> {
    fn shape() -> Shape {
        grid::<Self, S::Elem, D>()
    }
}

// An `ArrayRef` has no size, so the reference to it stands for the array.

impl<A, D: Dimension> Compound for &ArrayRef<A, D> {
    fn shape() -> Shape {
        grid::<Self, A, D>()
    }
}

impl<A, D: Dimension> Compound for &mut ArrayRef<A, D> {
    fn shape() -> Shape {
        grid::<Self, A, D>()
    }
}
