//! Scalars whose value in each iteration has a closed form.

use crate::harness::{agree, gpus, is_right, measure_on, on_each_size, on_size, panics_alike};

/// A scan takes two launches, and a closed form one.
#[track_caller]
fn is_closed<R: std::fmt::Debug>(nests: u64, run: fn(&mut [i64], &mut [i64]) -> R) {
    agree(on_each_size(run));
    agree(on_size(5000, run));
    for device in gpus() {
        assert_eq!(measure_on(device, on_size(257, run)).1.launches, nests);
    }
}

#[test]
fn an_induction_variable_indexes_and_keeps_its_last_value() {
    #[acc::region(strict)]
    fn run(a: &mut [i64], b: &mut [i64]) -> (usize, usize, i32) {
        let (mut k, mut back, mut weight, stride) = (0, a.len(), 9i32, a.len() as i32 % 5 - 2);
        for i in 0..a.len() / 2 {
            b[k] = a[i] * i64::from(weight);
            k += 1;
            b[k] = -a[i];
            k = 1 + k;
            weight += stride;
        }
        for i in (1..a.len()).rev() {
            back -= 1;
            if b[i] < 0 {
                continue;
            }
            a[back] = b[i];
        }
        (k, back, weight)
    }
    is_closed(2, run);
}

#[test]
fn an_induction_variable_runs_across_a_nest() {
    #[acc::region(strict)]
    fn run(a: &mut [i64], b: &mut [i64]) -> usize {
        let (rows, columns, mut at) = (a.len() / 9, a.len().min(40) / 6, 0);
        for i in 0..rows {
            for j in 0..columns {
                b[at] = a[j * rows + i];
                at += 1;
            }
            at += 2;
        }
        for i in -2..rows as i32 - 2 {
            let mut k = (i + 2) as usize * 9;
            for j in 1..4 {
                a[k] = i64::from(i * j);
                k += 3;
            }
        }
        at
    }
    is_closed(2, run);
    // The inner loop is empty, and the outer one still moves it.
    #[acc::region(strict)]
    fn hollow(a: &mut [i64], columns: usize) -> usize {
        let mut at = 1;
        for _ in 0..5 {
            for _ in 0..columns {
                a[at] = 1;
                at += 1;
            }
            at += 2;
        }
        at
    }
    is_right(|| hollow(&mut [], 0));
}

#[test]
fn the_array_that_an_induction_variable_fills_is_not_uploaded() {
    #[acc::region(strict)]
    fn run(a: &mut [i64], b: &mut [i64]) {
        let mut k = 0;
        for value in a.iter() {
            b[k] = *value;
            k += 1;
        }
    }
    gpus().into_iter().for_each(|device| assert_eq!(measure_on(device, on_size(100, run)).1.bytes_to_device, 800));
}

#[test]
fn an_induction_variable_overflows_as_it_would_have() {
    #[acc::region(strict)]
    fn run(a: &mut [i64], _: &mut [i64]) -> u8 {
        let mut k = 5u8;
        for value in a.iter_mut() {
            *value = k.into();
            k += 2;
        }
        k
    }
    agree(on_size(125, run));
    if cfg!(debug_assertions) { panics_alike(on_size(126, run)) } else { agree(on_size(300, run)) }
}

#[test]
fn a_wrap_around_scalar_has_the_value_of_the_iteration_before() {
    #[acc::region(strict)]
    fn run(a: &mut [i64], b: &mut [i64]) -> (i64, usize, usize, i64) {
        let (n, mut previous, mut next) = (a.len(), 17, -4);
        let (mut im1, mut im2) = (n.max(1) - 1, n.max(2) - 2);
        for (to, &value) in b.iter_mut().zip(a.iter()) {
            *to = value - previous;
            previous = 2 * value;
        }
        for i in 0..n {
            a[i] = b[i] + b[im1] - b[im2];
            im2 = im1;
            im1 = i;
        }
        for i in (0..n).rev() {
            b[i] = next;
            next = a[i];
            b[i] -= 3 * next;
        }
        (previous, im1, im2, next)
    }
    is_closed(3, run);
}

#[test]
fn a_step_that_varies_makes_a_scan() {
    #[acc::region(strict)]
    fn run(a: &mut [i64], b: &mut [i64]) -> usize {
        let (n, mut k) = ((a.len() as f64).sqrt() as usize, 0);
        for i in 0..n {
            for j in 0..=i {
                b[k] = a[i * n + j];
                k += 1;
            }
        }
        for i in 0..a.len() {
            a[i] = k as i64;
            k += i;
        }
        k
    }
    agree(on_each_size(run));
}
