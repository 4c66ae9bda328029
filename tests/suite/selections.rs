//! Loops and chains that one item decides: an argmin, or the first hit.

#![allow(clippy::double_ended_iterator_last)]

use crate::harness::*;
use std::cmp::Ordering;

const LENGTHS: [usize; 7] = [0, 1, 2, 33, 257, 1030, 5003];

/// With many ties, and some NaNs and zeros of both signs.
fn awkward(len: usize) -> Vec<f64> {
    let spoil = |x| match x {
        17 => f64::NAN,
        ..=-95 => -0.0,
        _ => (x as f64 / 9.0).floor().max(0.0),
    };
    integers(len, 3).into_iter().map(spoil).collect()
}

#[test]
fn an_argmin_keeps_the_rule_of_its_comparison() {
    #[acc::region]
    fn extremes(x: &[f64], start: f64) -> impl std::fmt::Debug + use<> {
        let (mut a, mut b, mut c, mut d) = (start, start, start, start);
        let (mut i, mut j, mut k, mut l, mut twice) = (7, 7, 7, 7, 0.0);
        for (at, &v) in x.iter().enumerate() {
            if v < a {
                (a, i, twice) = (v, at, 2.0 * x[at]);
            }
            if v <= b {
                j = at;
                b = v;
            }
            if at % 5 != 0 && c < v {
                c = v;
                k = at;
            }
        }
        for at in (0..x.len()).rev() {
            if at % 7 == 0 {
                continue;
            }
            if x[at] >= d {
                d = x[at];
                l = at;
            }
        }
        (a, b, c, d, i, j, k, l, twice)
    }
    for start in [5.0, 0.0, f64::NAN] {
        agree(|| LENGTHS.map(|len| extremes(&awkward(len), start)));
    }
}

#[test]
fn the_best_may_be_known_by_its_index_a_flag_or_several_keys() {
    #[acc::region]
    fn others(x: &mut [i64], y: &mut [i64]) -> impl std::fmt::Debug + use<> {
        let (mut pivot, mut last, mut sum) = (0, usize::MAX, 0i64);
        for i in 1..x.len() {
            if x[i].abs() > x[pivot].abs() {
                pivot = i;
            }
            if x[i] == 3 {
                last = i;
            }
            sum = sum.wrapping_add(x[i]);
        }
        let (mut found, mut least, mut tie, mut at) = (false, 0, 0, 0);
        for i in 0..x.len() {
            y[i] /= 2;
            if !found || x[i] / 9 < least || x[i] / 9 == least && y[i] > tie {
                (found, least, tie, at) = (true, x[i] / 9, y[i], i);
            }
        }
        (pivot, last, sum, found, least, tie, at)
    }
    agree(|| LENGTHS.map(|len| on_size(len, others)()));
}

#[test]
fn a_later_candidate_may_look_just_like_the_start() {
    #[acc::region]
    fn label(x: &[i64], names: &[u8]) -> (i64, u8) {
        let (mut best, mut name) = (0, 0);
        for i in 0..x.len() {
            if x[i] >= best {
                (best, name) = (x[i], names[i]);
            }
        }
        (best, name)
    }
    let (mut x, mut names) = (vec![-1; 999], vec![0; 999]);
    (x[5], names[5]) = (0, 1);
    agree(|| label(&x, &names));
    x[990] = 0;
    agree(|| label(&x, &names));
}

#[test]
fn an_argmin_spans_nested_loops() {
    #[acc::region]
    fn cells(x: &[i64], m: usize, n: usize) -> impl std::fmt::Debug + use<> {
        let (mut top, mut row, mut column) = (i64::MIN, 0, 0);
        for j in 0..n {
            for i in 0..m {
                if x[i * n + j] > top {
                    (top, row, column) = (x[i * n + j], i, j);
                }
            }
        }
        let (mut gap, mut a, mut b) = (i64::MAX, 0, 0);
        for i in 0..n {
            for j in i + 1..n {
                let distance = (x[i] - x[j]).abs();
                if distance <= gap {
                    (gap, a, b) = (distance, i, j);
                }
            }
        }
        (top, row, column, gap, a, b)
    }
    agree(|| [(1, 1), (3, 70), (45, 5), (37, 301)].map(|(m, n)| cells(&integers(m * n, 1), m, n)));
}

#[test]
fn what_is_more_than_a_selection_is_right() {
    #[acc::region]
    fn records(x: &mut [i64], y: &mut [i64]) -> impl std::fmt::Debug + use<> {
        let (mut best, mut second, mut count, mut low, mut high, mut at) = (i64::MIN, 0, 0, 0, 0, 0);
        for &v in x.iter() {
            if v > best {
                (second, best) = (best, v);
            }
        }
        for &v in y.iter() {
            if v > high {
                high = v;
                count += 1;
            }
        }
        for i in 0..x.len() {
            if x[i] + 9 < low {
                (low, at) = (x[i], i);
            }
        }
        (best, second, count, low, high, at)
    }
    is_right(|| LENGTHS.map(|len| on_size(len, records)()));
}

#[test]
fn chains_give_the_first_minimum_and_the_last_maximum() {
    #[acc::region]
    fn chains(x: &[i64], y: &[f64]) -> impl std::fmt::Debug + use<> {
        let a = x.iter().enumerate().min_by_key(|(_, v)| **v / 10).map(|(i, _)| i);
        let b = x.iter().enumerate().filter(|(i, _)| i % 3 == 1).max_by_key(|&(_, v)| (v / 50, v % 2)).map(|it| it.0);
        let c = x.iter().map(|&v| v as f64).enumerate().max_by(|p, q| p.1.partial_cmp(&q.1).unwrap());
        let d = y.iter().enumerate().min_by(|(_, p), (_, q)| p.total_cmp(q)).map(|(i, _)| i);
        let e = (0..x.len()).rev().max_by(|&i, &j| x[j].cmp(&x[i]));
        let f = x.iter().zip(y).skip(1).min_by(|p, q| p.0.cmp(q.0)).map(|(_, v)| *v);
        let g = y.iter().copied().max_by(f64::total_cmp);
        (a, b, c, d, e, f, g)
    }
    agree(|| LENGTHS.map(|len| chains(&integers(len, 1), &awkward(len))));
}

#[test]
fn a_comparison_meets_a_nan_as_the_plain_chain_does() {
    #[acc::region]
    fn strict(x: &[f64]) -> Option<&f64> {
        x.iter().min_by(|a, b| a.partial_cmp(b).unwrap())
    }
    #[acc::region]
    fn lenient(x: &[f64]) -> [Option<usize>; 2] {
        let order = |a: &f64, b: &f64| a.partial_cmp(b).unwrap_or(Ordering::Equal);
        [(0..x.len()).max_by(|&i, &j| order(&x[i], &x[j])), (0..x.len()).min_by(|&i, &j| order(&x[i], &x[j]))]
    }
    for (len, at) in [(1, 0), (2, 1), (300, 0), (300, 256), (300, 299)] {
        let mut x = floats(len, 1);
        x[at] = f64::NAN;
        agree(|| lenient(&x));
        let wanted = acc::on(acc::Device::Seq, || panic_of(|| strict(&x)));
        named_devices().into_iter().for_each(|it| assert_eq!(acc::on(it, || panic_of(|| strict(&x))), wanted));
    }
}

#[test]
fn chains_give_their_first_hit() {
    #[acc::region]
    fn first(x: &mut [i64], wanted: i64) -> impl std::fmt::Debug + use<> {
        x.iter_mut().for_each(|v| *v += 1);
        let a = x.iter().position(|&v| v == wanted);
        let b = x.iter().enumerate().rev().find(|(_, v)| **v == wanted).map(|(i, v)| (i, *v));
        let c = x.windows(2).find_map(|w| if w[0] + w[1] == wanted { Some(w[0]) } else { None });
        let (d, e) = (x.iter().any(|&v| v == wanted), x.iter().all(|&v| v != wanted));
        if let Some(found) = x.iter_mut().find(|v| **v == wanted) {
            *found = 1000;
        }
        (a, b, c, d, e, x.iter().copied().max())
    }
    for wanted in [-50, 99, 500] {
        agree(|| LENGTHS.map(|len| first(&mut integers(len, 1), wanted)));
    }
}

#[test]
fn loops_leave_at_their_first_hit() {
    #[acc::region]
    fn by_break(x: &[i64], n: usize, wanted: i64) -> impl std::fmt::Debug + use<> {
        let (mut sign, mut row, mut column, mut found) = (0, 0, 0, None);
        for i in 0..x.len() {
            if x[i].abs() == wanted {
                sign = x[i].min(0);
                break;
            }
        }
        'rows: for i in 0..x.len() / n {
            for j in (0..n).rev() {
                if x[i * n + j] == wanted {
                    (row, column) = (i, j);
                    break 'rows;
                }
            }
        }
        for (i, v) in x.iter().enumerate() {
            if *v == wanted {
                found = Some(format!("at {i}"));
                break;
            }
        }
        (sign, row, column, found)
    }
    #[acc::region]
    fn by_return(x: &[i64], wanted: i64) -> Result<usize, String> {
        for i in 0..x.len() {
            match x[i] - wanted {
                0 => return Ok(i),
                1 if i % 2 == 0 => return Err(format!("{} at {i}", x[i])),
                _ => {}
            }
        }
        for i in 0..x.len().min(99) {
            for j in 0..i {
                if x[i] == x[j] {
                    return Ok(1000 * i + j);
                }
            }
        }
        Ok(0)
    }
    for wanted in [3, 64, 99, 500] {
        agree(|| LENGTHS.map(|len| (by_break(&integers(len, 1), 11, wanted), by_return(&integers(len, 1), wanted))));
    }
}

#[acc::region]
fn follow(x: &[i64], link: &[usize], len: usize) -> (Option<usize>, usize) {
    let mut at = 0;
    for i in 0..len {
        if 100 / x[link[i]] == 1 {
            at = i;
            break;
        }
    }
    ((0..len).position(|i| 100 / x[link[i]] == 1), at)
}

#[test]
fn only_a_check_before_the_first_hit_panics() {
    let x = [7, 100, 0];
    for (hit, fault) in [(700, 701), (0, 1), (1999, 2000), (701, 700), (1500, 3)] {
        for bad in [2, 3] {
            let mut link = vec![0; 2001];
            (link[hit], link[fault]) = (1, bad);
            let run = || follow(&x, &link, 5000);
            if hit < fault {
                agree(run);
            }
            let wanted = acc::on(acc::Device::Seq, || panic_of(run));
            named_devices().into_iter().for_each(|device| assert_eq!(acc::on(device, || panic_of(run)), wanted));
        }
    }
}

#[test]
fn work_past_a_hit_is_cut_short() {
    #[acc::region]
    fn root(n: u64) -> Option<u64> {
        (1..1u64 << 50).find(|k| k * k > n)
    }
    #[acc::region]
    fn first_long(starts: &[u64]) -> Option<usize> {
        starts.iter().position(|&start| {
            let (mut n, mut steps) = (start, 0u32);
            while n != 1 {
                (n, steps) = (if n % 2 == 0 { n / 2 } else { 3 * n + 1 }, steps + 1);
            }
            steps > 100
        })
    }
    agree(|| (root(30_000_000), first_long(&[3, 5, 27, 0, 9])));
}

#[test]
fn a_loop_with_effects_before_its_exit_keeps_its_order() {
    #[acc::region]
    fn until(x: &mut [i64], y: &mut [i64]) -> (i64, i64) {
        let (mut sum, mut before) = (0, 0);
        for i in 0..x.len() {
            if x[i] == 50 {
                break;
            }
            y[i] = 0;
        }
        for &v in x.iter() {
            sum += v;
            if v == 60 {
                break;
            }
        }
        for &v in x.iter() {
            if v < 0 {
                before = v;
            } else if v == 70 {
                return (sum, before);
            }
        }
        (sum, 1)
    }
    stays_in_order("left early", on_size(1030, until));
}

#[test]
fn a_time_loop_over_an_array_is_no_search() {
    #[acc::region]
    fn step(u: &mut [f64], dt: f64) {
        u.iter_mut().for_each(|u| *u += dt);
    }
    #[acc::region]
    fn run(u: &mut [f64], steps: &[f64]) -> bool {
        for &dt in steps {
            step(u, dt);
            if u.iter().sum::<f64>() > 400.0 {
                return false;
            }
        }
        true
    }
    let work = || run(&mut [0.0; 100], &[1.0; 9]);
    is_right(work);
    assert_eq!(measure_on(acc::Device::Emu, work).1.bytes_to_device, 800);
}
