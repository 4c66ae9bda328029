//! The arrays of `ndarray`: zips, slices, iterators and views.

// In `s![1..-1]` the end counts from the back.
#![allow(clippy::reversed_empty_ranges)]

use crate::harness::*;
use ndarray::{Array1, Array2, ArrayD, ArrayViewMut2, Axis, IxDyn, ShapeBuilder, Zip, azip, s};

fn grid(rows: usize, columns: usize, seed: u64) -> Array2<i64> {
    Array2::from_shape_vec((rows, columns), integers(rows * columns, seed)).unwrap()
}

/// On grids by rows and by columns. Gives their elements in the order of their indices.
fn on_grids<R>(run: fn(&mut Array2<i64>, &mut Array2<i64>) -> R) -> impl Fn() -> Vec<(R, Vec<i64>, Vec<i64>)> {
    move || {
        let case = |(rows, columns, by_columns)| {
            let mut a = Array2::from_shape_vec((rows, columns).set_f(by_columns), integers(rows * columns, 1)).unwrap();
            let mut b = grid(rows, columns, 2);
            (run(&mut a, &mut b), a.iter().copied().collect(), b.iter().copied().collect())
        };
        [(3, 3, false), (9, 34, false), (7, 5, true)].map(case).into()
    }
}

#[test]
fn a_stencil_is_a_zip_of_slices() {
    #[acc::region]
    fn run(a: &mut Array2<i64>, b: &mut Array2<i64>) {
        for _ in 0..2 {
            Zip::from(b.slice_mut(s![1..-1, 1..-1]))
                .and(a.slice(s![..-2, 1..-1]))
                .and(a.slice(s![2.., 1..-1]))
                .and(a.slice(s![1..-1, ..-2]))
                .for_each(|out, &up, &down, &left| *out = up + 2 * down - left);
            azip!((x in &mut *a, &y in &*b) *x += y);
            Zip::from(b.slice_mut(s![1..-1, 1..-1])).and(a.windows((3, 3))).for_each(|out, w| {
                *out = w[[0, 1]] - w[(2, 2)];
            });
        }
        Zip::indexed(&mut *a).for_each(|(i, j), x| *x += (i * 100 + j) as i64);
        azip!((index (i, _), y in &mut *b) *y -= i as i64);
    }
    agree(on_grids(run));
}

#[test]
fn a_zip_moves_each_array_once() {
    #[acc::region]
    fn run(mut a: Array2<i64>, b: &Array2<i64>) -> Array2<i64> {
        for _ in 0..5 {
            Zip::from(&mut a).and(b).for_each(|x, y| *x += y);
            a.mapv_inplace(|x| x / 2);
            a.row_mut(0).fill(1);
            a.slice_mut(s![.., 0]).assign(&b.column(1));
        }
        a
    }
    agree(|| run(grid(10, 10, 1), &grid(10, 10, 2)).into_raw_vec_and_offset());
    let (_, stats) = measure_on(acc::Device::Emu, || run(grid(10, 10, 1), &grid(10, 10, 2)));
    assert_eq!((stats.bytes_to_device, stats.bytes_to_host), (1600, 800));
}

#[test]
fn whole_arrays_and_slices_are_filled_and_assigned() {
    #[acc::region]
    fn run(a: &mut Array2<i64>, b: &mut Array2<i64>) {
        a.slice_mut(s![..;2, ..;-1]).assign(&b.slice(s![..;2, ..]));
        a.slice_mut(s![-1, 1..=2]).fill(7);
        a.column_mut(0).fill(-1);
        b.map_inplace(|x| *x *= 3);
        b.zip_mut_with(a, |y, &x| *y -= x);
        a.fill(2);
        a.mapv_inplace(i64::abs);
        a.assign(&*b);
    }
    agree(on_grids(run));
}

#[test]
fn iterators_go_in_the_order_of_the_indices() {
    #[acc::region]
    fn run(a: &mut Array2<i64>, b: &mut Array2<i64>) -> (i64, Vec<i64>) {
        for ((i, j), x) in a.indexed_iter_mut() {
            *x += b[[i, j]] * j as i64;
        }
        for (k, (y, x)) in b.iter_mut().zip(a.iter()).enumerate() {
            *y = x + k as i64;
        }
        for (i, mut row) in a.outer_iter_mut().enumerate() {
            let total: i64 = b.row(i).iter().sum();
            for x in row.iter_mut() {
                *x += total;
            }
        }
        for (j, mut column) in b.axis_iter_mut(Axis(1)).enumerate() {
            column[0] = column[1] + a.shape()[1] as i64 + j as i64;
        }
        Zip::from(b.rows_mut()).and(a.rows()).for_each(|mut to, from| to[1] = from[0]);
        (a.iter().map(|x| x * x).sum(), a.t().iter().map(|x| x + 1).collect())
    }
    agree(on_grids(run));
}

#[test]
fn a_dynamic_rank_is_checked_at_the_launch() {
    #[acc::region]
    fn run(a: &mut ArrayD<i64>) -> i64 {
        a.mapv_inplace(|x| x + 1);
        for i in 0..2 {
            for j in 0..3 {
                a[[i, j]] *= j as i64;
            }
        }
        a.iter().sum()
    }
    let on = |shape: &'static [usize]| {
        move || {
            let mut a = ArrayD::from_shape_vec(IxDyn(shape), integers(shape.iter().product(), 1)).unwrap();
            (run(&mut a), a.into_raw_vec_and_offset())
        }
    };
    agree(on(&[4, 5]));
    is_right(|| panic_of(on(&[4, 5, 1])));
}

#[test]
fn a_written_view_leaves_its_gaps_alone() {
    #[acc::region]
    fn run(mut left: ArrayViewMut2<i64>, mut right: ArrayViewMut2<i64>) {
        for i in 0..left.nrows() {
            for j in 0..left.ncols() {
                left[[i, j]] += 1000 * j as i64;
            }
        }
        right.mapv_inplace(|x| -x);
    }
    #[acc::region]
    fn add(mut left: ArrayViewMut2<i64>, right: ArrayViewMut2<i64>) {
        Zip::from(&mut left).and(&right).for_each(|x, y| *x += y);
        left.mapv_inplace(|x| x * 2);
        Zip::from(&mut left).and(&right).for_each(|x, y| *x -= y);
    }
    let on = |run: fn(ArrayViewMut2<i64>, ArrayViewMut2<i64>)| {
        move || {
            let mut a = grid(8, 12, 1);
            let (left, right) = a.multi_slice_mut((s![1..;2, 1..5], s![1..;-2, 6..10;-1]));
            run(left, right);
            a.into_raw_vec_and_offset()
        }
    };
    agree(on(run));
    is_right(on(add));
}

#[test]
fn shapes_that_differ_broadcast_or_panic_as_in_ndarray() {
    #[acc::region]
    fn copy(a: &mut Array2<i64>, b: &Array2<i64>, line: &Array1<i64>) {
        a.assign(&*line);
        a.zip_mut_with(b, |x, y| *x += y);
    }
    #[acc::region]
    fn zip(a: &mut Array2<i64>, b: &Array2<i64>, end: usize) {
        Zip::from(a.slice_mut(s![..end, ..])).and(b).for_each(|x, y| *x = *y);
    }
    is_right(|| {
        let mut a = grid(3, 4, 1);
        copy(&mut a, &grid(1, 4, 2), &Array1::from(integers(4, 3)));
        a.into_raw_vec_and_offset()
    });
    is_right(|| [2, 3, 4].map(|end| panic_of(|| zip(&mut grid(3, 4, 1), &grid(3, 4, 2), end))));
}

#[test]
fn a_zip_that_shows_its_order_keeps_it() {
    #[acc::region]
    fn run(a: &mut Array2<i64>, _: &mut Array2<i64>) -> (i64, i64) {
        let (mut last, mut seen) = (0, 0);
        Zip::from(a.slice(s![..2, ..])).for_each(|&x| {
            if x > 0 {
                last = x;
            }
        });
        a.map_inplace(|x| {
            seen += 1;
            *x = seen;
        });
        (last, seen)
    }
    is_right(on_grids(run));
}

#[test]
fn rows_have_sums_and_dot_products() {
    #[acc::region]
    fn run(m: &Array2<f64>, x: &Array1<f64>, out: &mut [f64]) {
        for r in 0..m.nrows() {
            out[r] = m.row(r).dot(x) + m.row(r).sum() + m.slice(s![..r, 1..]).sum();
        }
    }
    agree_within(1e-13, || {
        let (m, mut out) = (Array2::from_shape_vec((9, 20), floats(180, 1)).unwrap(), vec![0.0; 9]);
        run(&m, &Array1::from(floats(20, 2)), &mut out);
        out
    });
}

#[test]
fn a_parameter_may_be_an_array_ref() {
    #[acc::region]
    fn add(a: &mut ndarray::ArrayRef2<i64>, b: &ndarray::ArrayRef2<i64>) {
        for i in 1..a.nrows() {
            for j in 0..a.ncols() {
                a[[i, j]] += b[[i - 1, j]];
            }
        }
        Zip::from(&mut *a).and(b).for_each(|x, y| *x *= y);
    }
    agree(on_grids(|a, b| add(a, b)));
}

#[test]
fn views_may_be_reversed_broadcast_or_empty() {
    #[acc::region]
    fn run(mut a: ArrayViewMut2<i64>, b: ndarray::ArrayView2<i64>) -> i64 {
        Zip::from(&mut a).and(&b).for_each(|x, y| *x += y);
        a.iter().zip(b.iter()).map(|(x, y)| x * y).sum()
    }
    agree(|| {
        let (mut a, line) = (grid(4, 5, 1), Array1::from(integers(5, 2)));
        let totals = [
            run(a.view_mut(), line.broadcast((4, 5)).unwrap()),
            run(a.slice_mut(s![..;-1, ..;-1]), grid(5, 4, 2).t()),
            run(a.slice_mut(s![.., 2..3]), grid(8, 4, 2).slice(s![..;-2, 1..2])),
            run(a.slice_mut(s![..0, ..]), grid(0, 5, 2).view()),
        ];
        (totals, a.into_raw_vec_and_offset())
    });
}

#[test]
fn every_slicing_has_ndarrays_elements_or_its_panic() {
    #[acc::region]
    fn run(a: &mut Array2<i64>, [lo, hi, step]: [isize; 3]) -> i64 {
        a.slice_mut(s![lo..hi;step, ..]).mapv_inplace(|x| x + 1);
        a.slice(s![lo..=hi;step, lo]).iter().enumerate().map(|(k, x)| x * (k as i64 + 1)).sum()
    }
    let case = |bounds| {
        let (mut a, mut total) = (grid(3, 3, 1), 0);
        panic_of(|| total = run(&mut a, bounds)).ok_or((total, a.into_raw_vec_and_offset()))
    };
    is_right(|| Vec::from_iter((0..81 * 5).map(|k| case([k % 9 - 4, k / 9 % 9 - 4, k / 81 - 2]))));
}

#[test]
fn a_view_and_its_array_are_used_in_turn() {
    #[acc::region]
    fn run(a: &mut Array2<i64>, _: &mut Array2<i64>) {
        a.mapv_inplace(|x| x + 1);
        let mut inner = a.slice_mut(s![1.., 1..3]);
        inner.mapv_inplace(|x| x * 2);
        inner[[0, 0]] = 9;
        inner.map_inplace(|x| *x += 1);
        a.mapv_inplace(|x| x - 5);
        a.swap_axes(0, 1);
        for ((i, j), x) in a.indexed_iter_mut() {
            *x += (i * 10 + j) as i64;
        }
    }
    agree(on_grids(run));
}
