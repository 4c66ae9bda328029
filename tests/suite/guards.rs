//! What cannot be proved while building is checked at each launch.

use crate::harness::*;

fn changed(run: impl Fn(&mut [i64])) -> impl Fn() -> Vec<i64> {
    move || {
        let mut a = integers(257, 1);
        run(&mut a);
        a
    }
}

#[test]
fn rows_are_parallel_unless_they_overlap() {
    #[acc::region]
    fn run(a: &mut [i64], width: usize, stride: usize) {
        for i in 0..9 {
            for j in 0..width {
                a[i * stride + j] = a[i * stride + j] * 2 + i as i64;
            }
        }
    }
    agree(changed(|a| run(a, 17, 17)));
    for stride in [16, 1, 0] {
        is_right(changed(|a| run(a, 17, stride)));
    }
    agree(changed(|a| run(a, 17, 20)));
}

#[test]
fn a_lag_is_parallel_when_it_is_zero_or_clears_the_range() {
    #[acc::region]
    fn run(a: &mut [i64], lag: usize) {
        for i in 0..100 {
            a[i + lag] += a[i];
        }
    }
    for lag in [0, 100] {
        agree(changed(|a| run(a, lag)));
    }
    for lag in [1, 99] {
        stays_in_order("a[i", changed(|a| run(a, lag)));
    }
}

#[test]
fn a_step_of_zero_is_one_element() {
    #[acc::region]
    fn run(a: &mut [i64], step: usize) {
        for i in 0..50 {
            a[i * step] = i as i64;
        }
    }
    agree(changed(|a| run(a, 5)));
    is_right(changed(|a| run(a, 0)));
}

#[test]
fn an_index_that_wraps_is_not_affine() {
    #[acc::region]
    fn run(a: &mut [i64], _: &mut [i64]) {
        for i in 0..1000 {
            a[i as u8 as usize] = a[i as u8 as usize] / 2 + i;
        }
    }
    is_right(on_size(257, run));
}

#[test]
fn a_scatter_that_is_read_back_stays_in_order() {
    #[acc::region]
    fn run(a: &mut [i64], b: &mut [i64]) {
        for i in 0..b.len() {
            a[b[i].unsigned_abs() as usize] = a[i] + 1;
        }
    }
    stays_in_order("unsafe(independent)", on_size(257, run));
}

#[test]
fn a_mirror_image_is_a_dependence() {
    #[acc::region]
    fn run(a: &mut [i64], b: &mut [i64]) {
        let n = a.len();
        for i in 0..n {
            a[i] += a[n - 1 - i];
        }
        for i in 0..n / 2 {
            b[i] += b[n - 1 - i];
        }
    }
    is_right(on_each_size(run));
}

#[test]
fn short_rows_that_overlap_are_reported() {
    #[acc::region]
    fn run(a: &mut [i64], stride: usize) {
        for i in 0..9 {
            let first = i * stride;
            a[first] = 0;
            for j in 1..16 {
                a[first + j] += i as i64;
            }
        }
    }
    agree(changed(|a| run(a, 16)));
    stays_in_order("a[first", changed(|a| run(a, 3)));
}

#[test]
fn a_sequential_loop_that_calls_a_plain_function_is_reported() {
    fn plain(x: i64) -> i64 {
        x + 1
    }
    #[acc::region]
    fn run(a: &mut [i64]) {
        for i in 0..9 {
            let x = plain(i as i64);
            for j in 0..16 {
                a[i * 16 + j] += x;
            }
        }
    }
    stays_in_order("`plain`", changed(run));
}
