//! A view with gaps, which belong to others. A device holds just its elements, row after row.

use crate::column::Piece;
use acc_link::Axes;
use std::ops::Range;

pub fn count(axes: &[(usize, isize)]) -> usize {
    axes.iter().map(|(len, _)| len).product()
}

/// How many elements lie below a grid's origin, where strides are negative.
pub fn origin(axes: &Axes) -> usize {
    axes.iter().map(|&(len, stride)| len.saturating_sub(1) * stride.min(0).unsigned_abs()).sum()
}

/// The axes as a device has them.
pub fn packed(axes: &Axes) -> Axes {
    std::array::from_fn(|k| (axes[k].0, count(&axes[k + 1..]) as isize))
}

/// Visits the host's pieces of a range of the packed array. `lowest` is in the element with the lowest address.
pub fn pieces(axes: &Axes, lowest: *mut u8, size: usize, range: &Range<usize>, visit: &mut dyn FnMut(Piece)) {
    let (width, stride) = axes.iter().copied().rfind(|&(len, _)| len > 1).unwrap_or((1, 0));
    let (mut index, end) = (range.start, range.end.min(count(axes)));
    while index < end {
        let place = |(rest, offset): (usize, isize), &(len, stride): &(usize, isize)| {
            (rest / len, offset + (rest % len) as isize * stride)
        };
        let (_, offset) = axes.iter().rfold((index, origin(axes) as isize), place);
        let count = if stride > 0 { (width - index % width).min(end - index) } else { 1 };
        visit(Piece {
            index,
            count,
            first: lowest.wrapping_add(offset as usize * size),
            stride: stride.unsigned_abs() * size,
        });
        index += count;
    }
}
