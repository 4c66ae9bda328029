//! Loops that keep some of their items, in order.

use crate::harness::{agree, agree_on_long_sizes, gpus, integers, is_right, measure_on, on_size, panics_alike};

#[test]
fn a_counter_packs_an_array() {
    #[acc::region(strict)]
    fn run(a: &mut [i64], b: &mut [i64]) -> (usize, i32, usize) {
        let (mut k, mut narrow, mut top) = (0, 0i32, a.len());
        for i in 0..a.len() {
            if a[i] > 0 {
                b[k] = a[i];
                k += 1;
            }
        }
        for i in (0..b.len()).rev() {
            if b[i] % 5 != 0 {
                continue;
            }
            narrow += 1;
            a[(narrow - 1) as usize] = b[i] + i as i64;
        }
        for &value in a.iter() {
            if value > 70 {
                top -= 1;
                b[top] += value;
            }
        }
        (k, narrow, top)
    }
    agree_on_long_sizes(run);
}

#[test]
fn an_iteration_may_keep_several_items() {
    #[acc::region(strict)]
    fn run(a: &mut [i64], b: &mut [i64]) -> (usize, usize, usize) {
        let (n, mut pairs, mut k, mut rows) = (a.len() / 4, 0, 0, 0);
        for i in 0..n {
            if a[i] < 0 {
                b[2 * pairs] = i as i64;
                b[2 * pairs + 1] = a[i];
                pairs += 1;
            }
        }
        for i in 0..n {
            for _ in 0..b[i].rem_euclid(4) {
                a[k] = b[i];
                k += 1;
            }
        }
        for i in 0..n {
            if a[i] % 2 == 0 {
                for c in 0..3 {
                    b[n + 3 * rows + c] = a[3 * i + c];
                }
                rows += 1;
            }
        }
        (pairs, k, rows)
    }
    agree_on_long_sizes(run);
}

#[test]
fn what_is_kept_may_depend_on_earlier_items() {
    #[acc::region(strict)]
    fn run(a: &mut [i64], b: &mut [i64]) -> (usize, usize) {
        let (mut changes, mut previous, mut records, mut best) = (0, 0, 0, i64::MIN);
        for &value in a.iter() {
            if value / 60 != previous {
                b[changes] = value;
                changes += 1;
            }
            previous = value / 60;
        }
        for i in 0..b.len() {
            if b[i] + i as i64 / 9 > best {
                best = b[i] + i as i64 / 9;
                a[records] = best;
                records += 1;
            }
        }
        (changes, records)
    }
    agree_on_long_sizes(run);
}

#[test]
fn iterations_that_may_meet_are_not_a_compaction() {
    #[acc::region]
    fn run(a: &mut [i64], b: &mut [i64]) -> usize {
        let (n, mut k) = (a.len() / 3, 0);
        for i in 0..n {
            b[k] = a[i];
            k += usize::from(a[i] > 0);
        }
        for i in 0..n {
            if b[i] > 0 {
                a[k] += b[i];
                a[k + 1] += 1;
                k += 1;
            }
        }
        let mut wraps = 0u8;
        for i in 0..n {
            if a[i] > 0 {
                b[wraps as usize] = a[i];
                wraps = wraps.wrapping_add(1);
            }
        }
        k = 0;
        for i in 0..n {
            if a[i] > 0 {
                a[k] = a[i];
                k += 1;
            }
        }
        k
    }
    is_right(on_size(9000, run));
}

#[acc::region(strict)]
fn keep_large(out: &mut [i64], x: &[i64]) -> usize {
    let mut k = 2;
    for &value in x {
        if value > 90 {
            out[k] = value;
            k += 1;
        }
    }
    k
}

#[test]
fn only_the_kept_items_cross() {
    let x = integers(5000, 1);
    for device in gpus() {
        let (count, stats) = measure_on(device, || keep_large(&mut [0; 5000], &x));
        assert_eq!((stats.bytes_to_device, stats.bytes_to_host), (8 * 5000, 8 * (count as u64 - 2)));
    }
}

#[test]
fn too_short_an_array_panics_as_it_would_have() {
    let x = integers(5000, 1);
    let count = acc::on(acc::Device::Seq, || keep_large(&mut [0; 5000], &x));
    agree(|| keep_large(&mut vec![0; count], &x));
    panics_alike(|| keep_large(&mut vec![0; count - 1], &x));
}
