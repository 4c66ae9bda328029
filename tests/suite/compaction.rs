//! Loops that keep some of their items, in order.

use crate::harness::{
    agree, agree_on_long_sizes, gpus, integers, is_right, measure_on, on_each_size, on_size, panics_alike,
};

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
fn a_counter_may_move_by_the_length_of_a_run() {
    #[acc::region(strict)]
    fn decode(out: &mut [i64], values: &[i64], lengths: &[usize]) -> usize {
        let mut k = 1;
        for i in 0..values.len() {
            for j in 0..lengths[i] {
                out[k + j] = values[i] + k as i64;
            }
            k += lengths[i];
        }
        k
    }
    let values = integers(3000, 1);
    let lengths: Vec<usize> = values.iter().map(|value| value.unsigned_abs() as usize % 4).collect();
    agree(|| {
        let mut out = vec![0; 9001];
        (decode(&mut out, &values, &lengths), out)
    });
}

#[test]
fn a_vec_may_be_used_up_by_its_filter() {
    #[acc::region(strict)]
    fn run(x: Vec<i64>) -> Vec<i64> {
        x.into_iter().filter(|&value| value > 0).collect()
    }
    agree(|| run(integers(3000, 1)));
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

#[test]
fn a_filtered_chain_is_collected() {
    #[acc::region(strict)]
    fn run(a: &mut [i64], b: &mut [i64]) -> impl std::fmt::Debug + use<> {
        let positives: Vec<i64> = a.iter().copied().filter(|&v| v > 0).collect();
        let pairs: Vec<(usize, f32)> =
            b.iter().enumerate().filter_map(|(i, &v)| (v % 3 == 0).then_some((i, v as f32))).collect();
        let none = (0..a.len()).filter(|&i| a[i] > 100).collect::<Vec<_>>();
        let repeated: Vec<i64> = b.iter().flat_map(|&v| 0..v % 5).collect();
        let set: std::collections::BTreeSet<i64> = positives.iter().filter(|v| **v < 9).map(|v| v * v).collect();
        (positives, pairs, none, repeated, set)
    }
    agree_on_long_sizes(run);
}

#[test]
fn a_filtered_vec_stays_on_the_device() {
    #[acc::region(strict)]
    fn run(a: &mut [i64], _: &mut [i64]) -> (usize, i64) {
        let mut kept: Vec<i64> = a.iter().copied().filter(|&v| v > 0).collect();
        for value in kept.iter_mut() {
            *value *= 2;
        }
        (kept.len(), kept.iter().sum())
    }
    agree_on_long_sizes(run);
    for device in gpus() {
        let (_, stats) = measure_on(device, on_size(1000, run));
        assert_eq!((stats.bytes_to_device, stats.bytes_to_host), (8000, 0));
    }
}

#[derive(Debug, Default)]
struct Log {
    hits: Vec<Hit>,
    least: i64,
}

#[derive(Debug)]
#[allow(dead_code)]
struct Hit {
    at: usize,
    height: i32,
}

#[test]
fn a_loop_pushes_in_order() {
    #[acc::region(strict)]
    fn run(a: &mut [i64], b: &mut [i64]) -> impl std::fmt::Debug + use<> {
        let (mut evens, mut odds, mut squares, mut totals) = (vec![7], Vec::new(), Vec::new(), Vec::with_capacity(3));
        for &value in a.iter() {
            if value % 2 == 0 { evens.push(value) } else { odds.push(value as u8) }
        }
        for i in 0..a.len() {
            squares.push((i * i) as f64);
        }
        let (mut total, onto) = (0, &mut totals);
        for i in 0..a.len() {
            total += a[i];
            b[i] += 1;
            match a[i] {
                ..0 => onto.push(total),
                0 => {}
                _ => {
                    onto.push(1);
                    onto.push(b[i]);
                }
            }
        }
        let mut log = Log { least: 50, ..Log::default() };
        for at in 0..b.len() {
            if b[at] > log.least {
                log.hits.push(Hit { at, height: b[at] as i32 });
            }
        }
        (evens, odds, squares, totals, log)
    }
    agree_on_long_sizes(run);
}

#[test]
fn a_nest_whose_pushes_cannot_be_bounded_finds_its_room() {
    #[acc::region(strict)]
    fn run(a: &mut [i64], b: &mut [i64]) -> Vec<(usize, usize)> {
        let mut pairs = Vec::new();
        for i in 0..a.len() {
            for j in i + 1..b.len() {
                if (a[i] - b[j]).abs() < 9 {
                    pairs.push((i, j));
                }
            }
        }
        pairs
    }
    agree(on_each_size(run));
}

#[test]
fn an_item_may_be_an_array() {
    #[acc::region]
    fn run(a: &mut [i64], _: &mut [i64]) -> Vec<[i64; 3]> {
        let mut triples = Vec::new();
        for &value in a.iter() {
            if value > 0 {
                triples.push([value, 1, -value]);
            }
        }
        triples
    }
    is_right(on_each_size(run));
}

#[test]
fn a_push_sees_what_kernels_have_written_to_its_vec() {
    #[acc::region(strict)]
    fn run(a: &mut [i64], _: &mut [i64]) -> Vec<i64> {
        let mut all = vec![0; 5];
        for round in 0..3 {
            for value in all.iter_mut() {
                *value += round;
            }
            for &value in a.iter() {
                if value > 50 {
                    all.push(value);
                }
            }
        }
        all
    }
    agree(on_each_size(run));
}

#[test]
fn other_pushes_run_as_written() {
    struct Lossy(std::cell::Cell<i64>);
    impl Lossy {
        fn push(&self, value: &i64) -> i64 {
            self.0.replace(self.0.get() / 2 + value)
        }
    }
    #[acc::region]
    fn run(a: &mut [i64], _: &mut [i64]) -> impl std::fmt::Debug + use<> {
        let (mut text, mut heap, lossy) = (String::new(), std::collections::BinaryHeap::new(), Lossy(0.into()));
        let (mut rising, mut boxes, mut rows) = (vec![0], Vec::<Box<dyn std::fmt::Debug>>::new(), Vec::new());
        for i in 0..a.len() {
            text.push(if a[i] > 0 { '+' } else { '-' });
        }
        for i in 0..a.len() {
            heap.push(a[i]);
            lossy.push(&(a[i] + 1));
        }
        for i in 0..a.len() {
            if a[i] > rising[rising.len() - 1] {
                rising.push(a[i]);
            }
        }
        for i in 0..a.len() {
            boxes.push(if a[i] > 0 { Box::new(a[i]) } else { Box::new(i) });
        }
        for i in 0..a.len().min(5) {
            let mut row = vec![0];
            row.push(a[i]);
            rows.push(row);
        }
        (text, heap.into_sorted_vec(), lossy.0.get(), rising, boxes, rows)
    }
    is_right(on_each_size(run));
}

#[test]
fn a_panic_leaves_the_items_that_were_pushed_before_it() {
    #[acc::region(strict)]
    fn run(out: &mut Vec<i64>, x: &[i64]) {
        for &value in x {
            out.push(1000 / value);
        }
    }
    let x = [[5; 700], [0; 700]].concat();
    panics_alike(|| run(&mut Vec::new(), &x));
    is_right(|| {
        let mut out = Vec::new();
        (crate::harness::panic_of(|| run(&mut out, &x)), out)
    });
}
