//! Routines, and names that only look built in.

use crate::harness::*;
use geometry::{cube as third_power, square};
use std::cell::Cell;

#[acc::routine]
mod geometry {
    pub fn square(x: i64) -> i64 {
        x * x
    }

    pub fn cube(x: i64) -> i64 {
        square(x) * x
    }
}

struct Lattice;

#[acc::routine]
impl Lattice {
    const PERIOD: i64 = 7;

    fn wrap(x: i64) -> i64 {
        x.rem_euclid(Self::PERIOD)
    }

    fn divide(x: i64) -> (i64, i64) {
        (x.div_euclid(Self::PERIOD), Self::wrap(x))
    }
}

#[test]
fn routines_are_found_by_any_path() {
    #[acc::region]
    fn run(a: &mut [i64], b: &mut [i64]) {
        for i in 0..a.len() {
            a[i] = square(a[i]) + third_power(b[i]) - crate::calls::geometry::cube(square(2));
        }
    }
    agree(on_each_size(run));
}

#[test]
fn functions_of_an_impl_are_routines() {
    #[acc::region]
    fn run(a: &mut [i64], b: &mut [i64]) {
        for i in 0..a.len() {
            let (cell, offset) = Lattice::divide(a[i]);
            b[i] = cell * 100 + offset;
        }
    }
    agree(on_each_size(run));
}

#[test]
fn routines_take_slices_and_return_early() {
    #[acc::routine]
    fn first_above(values: &[i64], limit: i64) -> usize {
        for k in 0..values.len() {
            if values[k] > limit {
                return k;
            }
        }
        values.len()
    }
    #[acc::region]
    fn run(a: &mut [i64], b: &mut [i64]) {
        for i in 0..a.len() {
            a[i] = first_above(b, a[i]) as i64 + first_above(&b[i..], 0) as i64;
        }
    }
    agree(on_each_size(run));
}

#[test]
fn routines_write_through_their_arguments() {
    #[acc::routine]
    fn add(to: &mut i64, x: i64) {
        *to += x;
    }
    #[acc::routine]
    fn set(values: &mut [i64], at: usize, x: i64) {
        values[at] = x;
    }
    #[acc::region]
    fn run(a: &mut [i64], b: &mut [i64]) -> i64 {
        let mut sum = 0;
        for i in 0..a.len() {
            add(&mut a[i], 3);
            add(&mut sum, a[i]);
            set(b, i, a[i]);
        }
        sum
    }
    agree(on_each_size(run));
}

#[test]
fn a_dependence_inside_a_routine_is_seen() {
    #[acc::routine]
    fn accumulate(values: &mut [i64], at: usize) {
        values[at] += values[at - 1] / 2;
    }
    #[acc::region]
    fn run(a: &mut [i64], _: &mut [i64]) {
        for i in 1..a.len() {
            accumulate(a, i);
        }
    }
    stays_in_order("iteration before", on_each_size(run));
}

#[test]
fn a_plain_function_is_called_in_order() {
    thread_local!(static NEXT: Cell<i64> = const { Cell::new(0) });
    fn ticket() -> i64 {
        NEXT.replace(NEXT.get() + 1)
    }
    #[acc::region]
    fn run(a: &mut [i64], b: &mut [i64]) {
        NEXT.set(0);
        for i in 0..a.len() {
            a[i] += 1;
        }
        for i in 0..a.len() {
            b[i] = a[i] + ticket();
        }
    }
    stays_in_order("`ticket` is neither", on_each_size(run));
}

#[test]
fn a_recursive_routine_is_right() {
    #[acc::routine]
    fn gcd(x: i64, y: i64) -> i64 {
        if y == 0 { x } else { gcd(y, x % y) }
    }
    #[acc::region]
    fn run(a: &mut [i64], b: &mut [i64]) {
        for i in 0..a.len() {
            a[i] = gcd(a[i], b[i]);
        }
    }
    is_right(on_each_size(run));
}

#[test]
fn a_function_that_shadows_a_routine_is_the_one_called() {
    fn square(x: i64) -> i64 {
        x + 1
    }
    fn max(x: i64, y: i64) -> i64 {
        x - y
    }
    #[acc::region]
    fn run(a: &mut [i64], b: &mut [i64]) {
        for i in 0..a.len() {
            a[i] = square(a[i]);
        }
        let mut folded = 0;
        for i in 0..a.len() {
            folded = max(b[i], folded);
        }
        b.fill(folded);
    }
    is_right(on_each_size(run));
}

#[test]
fn a_trait_may_take_the_place_of_a_numeric_method() {
    trait Odd: Sized {
        fn abs(self) -> i64;
    }
    impl Odd for &i64 {
        fn abs(self) -> i64 {
            self + 1000
        }
    }
    #[acc::region]
    fn run(a: &mut [i64], b: &mut [i64]) {
        for i in 0..a.len() {
            let x = &b[i];
            a[i] = x.abs() + b[i].abs();
        }
        for (x, y) in b.iter_mut().zip(a.iter()) {
            *x = y.abs();
        }
    }
    is_right(on_each_size(run));
}

#[test]
fn a_bound_may_take_the_place_of_max() {
    trait Merge: Copy {
        fn max(self, other: Self) -> Self;
    }
    impl Merge for f64 {
        fn max(self, other: f64) -> f64 {
            other - self
        }
    }
    #[acc::region]
    fn run<T: Merge>(a: &[T], mut merged: T) -> T {
        for i in 0..a.len() {
            merged = merged.max(a[i]);
        }
        merged
    }
    is_right(|| run(&floats(33, 1), 0.0));
}

#[test]
fn a_trait_may_take_the_place_of_fill() {
    trait Append {
        fn fill(&mut self, x: i64);
    }
    impl Append for Vec<i64> {
        fn fill(&mut self, x: i64) {
            self.push(self.iter().sum::<i64>() + x);
        }
    }
    #[acc::region]
    fn run(a: &mut [i64], _: &mut [i64]) -> Vec<i64> {
        let mut v = a.to_vec();
        for i in 0..v.len() {
            v[i] += 1;
        }
        v.fill(3);
        for i in 0..v.len() {
            v[i] *= 2;
        }
        v
    }
    is_right(on_each_size(run));
}

#[test]
fn a_function_named_swap_need_not_swap() {
    fn swap(x: &mut Vec<i64>, y: &mut Vec<i64>) {
        x.reverse();
        x.push(y.len() as i64);
        y.push(x[0]);
    }
    #[acc::region]
    fn run(a: &mut [i64], b: &mut [i64]) -> (Vec<i64>, Vec<i64>) {
        let (mut x, mut y) = (a.to_vec(), b.to_vec());
        for _ in 0..3 {
            for i in 0..x.len() {
                y[i] += x[i];
                x[i] -= 1;
            }
            swap(&mut x, &mut y);
        }
        (x, y)
    }
    agree(on_each_size(run));
}
