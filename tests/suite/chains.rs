//! Iterator chains, options, and the closures and macros that a function defines for its nests.

use crate::harness::*;
use acc::Device;

macro_rules! on_each_size {
    ($($name:ident($a:ident, $b:ident) -> $result:ty $body:block)*) => {$(
        #[test]
        fn $name() {
            #[acc::region]
            fn run($a: &mut [i64], $b: &mut [i64]) -> $result $body
            agree(on_each_size(run));
        }
    )*};
}

on_each_size! {
    a_chain_is_a_nest_wherever_it_stands(a, b) -> (i64, usize, String) {
        let dot: i64 = a.iter().zip(b.iter()).map(|(p, q)| p * q).sum();
        let scale = if a.iter().any(|&v| v > 95) { 2 } else { 3 };
        (dot + a.iter().sum::<i64>() / scale, b.iter().filter(|&&v| v < 0).count(), format!("{}", b.iter().all(|v| *v < 99)))
    }

    folds_keep_their_starts(a, b) -> (i64, (i64, i64), f64) {
        let offset = a.iter().fold(250, |total, v| total + v * v);
        let span = b.iter().fold((0, 7), |(low, high), &v| (v.min(low), v.max(high)));
        (offset, span, a.iter().fold(0.0, |top, &v| top.max(v as f64)))
    }

    extremes_are_none_without_items(a, b) -> [Option<i64>; 2] {
        [a.iter().copied().max(), b.iter().filter(|v| **v > 90).map(|v| v * 2).min()]
    }

    for_each_writes_through_its_items(a, b) -> () {
        a.iter_mut().zip(b.iter()).enumerate().for_each(|(k, (to, from))| *to += k as i64 * from);
        b.chunks_mut(5).for_each(|row| row[0] = row.len() as i64);
    }

    rows_are_independent(a, b) -> () {
        for (y, row) in a.chunks_mut(8).enumerate() {
            for (x, cell) in row.iter_mut().enumerate() {
                *cell += (y * 100 + x) as i64;
            }
        }
        for (row, from) in b.chunks_exact_mut(3).zip(a.windows(4)) {
            row.swap(0, 2);
            row[1] = from.iter().max().unwrap() + from.iter().filter(|v| **v > 0).count() as i64;
        }
    }

    sections_are_rows(a, b) -> () {
        let width = 4;
        for t in 0..a.len() / width {
            let (to, from) = (&mut a[t * width..(t + 1) * width], &b[t * width..(t + 1) * width]);
            for (cell, v) in to.iter_mut().zip(from) {
                *cell = v + i64::from(from.iter().any(|other| other > v));
            }
        }
    }

    flat_maps_and_move_closures_nest(a, b) -> i64 {
        let (a, b) = (&*a, &*b);
        (0..a.len()).flat_map(|i| (0..3).map(move |j| a[i] * j + b[i])).filter_map(|v| v.checked_div(v % 3)).sum()
    }

    elements_may_be_absent(a, b) -> () {
        for i in 0..a.len() {
            let left = i.checked_sub(1).map_or(0, |k| b[k]);
            let Some(&right) = b.get(i + 1) else { continue };
            // SAFETY: the arrays have one length.
            let own = unsafe { *b.get_unchecked(i) };
            a[i] = left + right * own + b.get(i + 2).unwrap_or(&7) + b.last().copied().unwrap_or(0);
        }
    }

    options_pass_through_routines_and_branches(a, b) -> () {
        for i in 0..a.len() {
            let mut best = None;
            for d in [3, 5, 7] {
                if let Some(n) = halvings(b[i] * d) && n > 0 {
                    best = Some(n * d);
                }
            }
            a[i] = match (best, halvings(a[i])) {
                (Some(x), Some(y)) => x + y,
                (None, other) if !matches!(other, Some(1..)) => -1,
                _ => best.unwrap_or(-2),
            };
        }
    }

    a_nest_uses_the_functions_closures_and_macros(a, b) -> () {
        let width = 3;
        let at = |i, j| i * width + j;
        let cell = |i: usize, j: usize| b[at(i, j)];
        macro_rules! ix {
            ($i:expr, $j:expr) => { $i * width + $j };
        }
        for i in 1..a.len() / width {
            for j in 0..width {
                a[ix!(i - 1, j)] = [cell(i, j), cell(i - 1, j)].iter().map(|v| v * 2).sum();
            }
        }
    }
}

#[acc::routine]
fn halvings(mut x: i64) -> Option<i64> {
    if x <= 0 {
        return None;
    }
    let mut n = 0;
    while n < 3 {
        if x % 2 == 1 {
            return Some(n);
        }
        (x, n) = (x / 2, n + 1);
    }
    None
}

#[test]
fn a_shadowed_variable_keeps_a_closure_and_a_macro_on_the_host() {
    #[acc::region]
    fn run(a: &mut [i64], b: &mut [i64]) {
        let (shift, i) = (1, 4);
        let moved = |v: i64| v + shift;
        macro_rules! fixed {
            () => {
                i
            };
        }
        for i in 0..a.len() {
            a[i] = fixed!();
        }
        let shift = 10;
        for k in 0..b.len() {
            b[k] = moved(b[k]) * shift;
        }
    }
    stays_in_order("`moved`", on_size(40, run));
}

#[test]
fn a_chain_leaves_its_array_on_the_device() {
    #[acc::region]
    fn run(n: usize) -> f64 {
        let mut x = vec![0.0; n];
        x.iter_mut().enumerate().for_each(|(k, v)| *v = k as f64);
        let mean = x.iter().sum::<f64>() / n as f64;
        x.iter().map(|v| v - mean).fold(f64::NEG_INFINITY, f64::max)
    }
    let (top, stats) = measure_on(Device::Emu, || run(1001));
    assert_eq!(top, 500.0);
    assert!(stats.bytes_to_device + stats.bytes_to_host < 1000, "{stats:?}");
}

#[test]
fn host_code_in_the_same_statement_is_seen_by_later_chains() {
    fn bump(a: &mut [i64]) -> i64 {
        a[0] += 1000;
        a[1]
    }
    #[acc::region]
    fn run(a: &mut [i64], _: &mut [i64]) -> [i64; 4] {
        [a.iter().sum(), bump(a), a.iter().sum(), a.iter().fold(a[0], |top, &v| top.max(v))]
    }
    agree(on_size(50, run));
}

#[test]
fn any_makes_no_check_after_its_answer() {
    #[acc::region]
    fn run(a: &mut [i64], b: &mut [i64]) -> bool {
        (a[3], b[3], b[200]) = (100, 1, 0);
        (0..a.len()).map(|i| a[i] / b[i]).any(|ratio| ratio == 100)
    }
    is_right(on_size(257, run));
}

#[test]
fn a_chain_that_cannot_move_says_why() {
    #[acc::region]
    fn smooth(a: &mut [i64], _: &mut [i64]) -> i64 {
        a.iter().fold(5, |level, v| level / 2 + v)
    }
    stays_in_order("is no reduction", on_size(50, smooth));

    #[acc::region]
    fn borrow(a: &mut [i64], b: &mut [i64]) -> i64 {
        let owned = b.to_vec();
        *a.iter_mut().max().unwrap() = 0;
        owned.into_iter().zip(a).map(|(p, q)| p * *q).sum()
    }
    stays_in_order("Option<&mut i64>", on_size(50, borrow));
}

#[test]
fn chains_over_other_types_run_as_written() {
    #[acc::region]
    fn run<T: Copy + for<'a> std::iter::Sum<&'a T>>(x: &[T], names: &std::collections::BTreeSet<String>) -> (T, usize) {
        (x.iter().sum(), names.iter().filter(|name| name.is_empty()).count())
    }
    is_right(|| run(&[std::num::Wrapping(3u8); 200], &["a".into(), String::new()].into()));
    is_right(|| run(&[3u32; 200], &Default::default()));
}

#[test]
fn a_width_of_zero_and_a_missing_value_panic_as_written() {
    #[acc::region]
    fn run(a: &mut [i64], b: &[i64], width: usize) {
        for (k, row) in a.chunks_mut(width).enumerate() {
            row[0] = *b.get(k).expect("too few");
        }
    }
    for width in [0, 2] {
        let on = |device| panic_of(|| acc::on(device, || run(&mut [0; 90], &[1; 40], width)));
        assert!(on(Device::Seq).is_some());
        named_devices().into_iter().for_each(|device| assert_eq!(on(device), on(Device::Seq)));
    }
}

#[derive(Clone, Copy, Debug)]
struct Pair {
    low: i64,
    high: f32,
}

on_each_size! {
    collect_fills_an_array(a, b) -> (Vec<i64>, Box<[u8]>, Vec<i64>) {
        let sums: Vec<i64> = a.iter().zip(b.iter().skip(1)).map(|(p, q)| p + q).collect();
        let rows = sums.chunks(3).map(|row| row.iter().sum::<i64>()).collect::<Vec<_>>();
        (sums, (0..a.len()).map(|k| k as u8).collect(), rows)
    }

    collect_fills_an_array_of_structs(a, b) -> Vec<Pair> {
        let mut pairs: Vec<Pair> = (0..a.len()).map(|k| Pair { low: a[k], high: b[k] as f32 }).collect();
        pairs.chunks_mut(2).for_each(|both| both[0].high += both[0].low as f32);
        pairs
    }
}

#[test]
fn an_extreme_that_is_copied_at_once_needs_no_reference() {
    #[acc::region]
    fn run(a: &mut [i64], b: &mut [i64]) -> (i64, Option<i64>) {
        let top = *a.iter().max().unwrap();
        let low = b.iter().skip(2).min().copied();
        (top, low)
    }
    agree(on_size(70, run));
}

#[test]
fn collect_gives_what_it_would_for_any_item() {
    #[acc::region]
    fn run(a: &mut [i64], b: &mut [i64]) -> (Vec<i64>, Vec<String>, Option<Vec<i64>>, Vec<i64>) {
        fn show(v: &i64) -> String {
            v.to_string()
        }
        let kept = a.iter().copied().filter(|v| *v > 0).collect();
        let shown = a.iter().map(show).collect();
        let halves = a.iter().map(|v| v.checked_div(2)).collect();
        let some = a[..b[0].unsigned_abs() as usize % 9].iter().map(|v| v + 1).collect();
        let rows: Vec<&mut [i64]> = b.chunks_mut(7).collect();
        for row in rows {
            row[0] = 1;
        }
        (kept, shown, halves, some)
    }
    stays_in_order("`show`", on_size(50, run));
}

on_each_size! {
    an_inner_axis_keeps_to_a_short_last_row(a, b) -> () {
        for row in b.chunks(7) {
            for j in 0..row.len() {
                a[j] = a[j] / 2 + row[j];
            }
        }
    }

    an_inner_axis_may_come_from_flat_map(a, b) -> () {
        let n = a.len();
        (0..3).flat_map(|pass| (0..n).map(move |k| (pass, k))).for_each(|(pass, k)| a[k] = a[k] / 2 + b[k] * pass);
    }
}
