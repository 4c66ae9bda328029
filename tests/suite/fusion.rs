//! Neighbouring loops that run as one, and those that must not.

use crate::harness::{agree, gpus, integers, is_right, measure_on, named_devices, on_each_size, panic_of};
use acc::Device;

#[acc::region]
fn pipeline(a: &mut [i64], b: &mut [i64]) -> i64 {
    let (n, mut most) = (a.len(), i64::MIN);
    let mut mixed = vec![0; n];
    for i in 0..n {
        mixed[i] = a[i] ^ b[i];
    }
    for k in 0..n {
        b[k] = mixed[k].max(a[k]);
    }
    for i in 0..n {
        most = most.max(b[i] & mixed[i]);
    }
    most
}

#[test]
fn producers_and_consumers_are_one_launch_and_each_is_reported() {
    agree(on_each_size(pipeline));
    for device in named_devices() {
        let (_, stats) = measure_on(device, || pipeline(&mut integers(500, 1), &mut integers(500, 2)));
        assert_eq!((stats.nests.len(), stats.launches), (3, if device == Device::Cpu { 1 } else { 2 }));
    }
}

#[acc::region]
fn kept(out: &mut [f64], x: &[f64], n: usize) -> Vec<f64> {
    let mut squares = vec![0.0; n * n];
    for i in 0..n {
        for j in 0..n {
            squares[i * n + j] = x[i] * x[j];
        }
    }
    for j in 0..n {
        for i in 0..n {
            out[j * n + i] = squares[j * n + i] + x[i];
        }
    }
    squares
}

#[acc::region]
fn through_a_reference(out: &mut [f64], whole: &mut [f64]) {
    let part = &mut whole[1..];
    for i in 0..out.len() {
        part[i] = i as f64;
    }
    for i in 0..out.len() {
        out[i] = part[i];
    }
}

#[test]
fn an_array_that_is_seen_afterwards_keeps_its_values() {
    let run = || {
        let (mut out, x) = (vec![0.0; 49], [1.0, 2.0, 3.0, 4.0, 5.0, 6.0, 7.0]);
        (kept(&mut out, &x, 7), out)
    };
    agree(run);
    gpus().into_iter().for_each(|device| assert_eq!(measure_on(device, run).1.launches, 1));
    agree(|| {
        let (mut out, mut whole) = ([0.0; 5], [9.0; 7]);
        through_a_reference(&mut out, &mut whole);
        (out, whole)
    });
}

#[acc::region]
fn mirrored(a: &mut [i64], b: &mut [i64]) {
    let n = a.len();
    for i in 0..n {
        a[i] ^= 5;
    }
    for i in 0..n {
        b[i] = a[n - 1 - i];
    }
}

#[acc::region]
fn by_the_last(a: &mut [i64], b: &mut [i64]) {
    let mut last = 0;
    for i in 0..a.len() {
        last = b[i];
        a[i] ^= last;
    }
    for i in 0..a.len() {
        b[i] = a[i] ^ last;
    }
}

#[acc::region]
fn by_a_total(a: &mut [i64], b: &mut [i64]) -> i64 {
    let (mut total, i) = (0, 3);
    for i in 0..a.len() {
        a[i] ^= 1;
        total |= a[i];
    }
    for i in 0..a.len() {
        b[i] = a[i] ^ total;
    }
    for k in 0..a.len() {
        a[k] = b[k] ^ i;
    }
    total
}

#[derive(Debug)]
struct Gauge {
    last: i64,
}

#[acc::routine]
impl Gauge {
    fn note(&mut self, value: i64) {
        self.last = value;
    }

    fn reading(&self) -> i64 {
        self.last
    }
}

#[acc::region]
fn by_a_field(a: &mut [i64], b: &mut [i64]) -> Gauge {
    let mut gauge = Gauge { last: 0 };
    for i in 0..a.len() {
        a[i] ^= 1;
        gauge.note(a[i]);
    }
    for i in 0..a.len() {
        b[i] = a[i] ^ gauge.reading();
    }
    gauge
}

#[test]
fn a_loop_that_needs_all_of_the_one_before_waits_for_it() {
    agree(on_each_size(mirrored));
    agree(on_each_size(by_the_last));
    agree(on_each_size(by_a_total));
    is_right(on_each_size(by_a_field));
}

#[acc::region]
fn quotients(a: &mut [i64], b: &mut [i64], by: &[i64]) {
    for i in 0..a.len() {
        a[i] = 100 / by[i];
    }
    for i in 0..a.len() {
        b[i] = 100 % a[i];
    }
}

#[test]
fn the_first_loop_panics_first() {
    let on = |device| panic_of(|| acc::on(device, || quotients(&mut [0; 3], &mut [0; 3], &[200, 1, 0])));
    assert!(on(Device::Seq).unwrap().contains("divide by zero"));
    named_devices().into_iter().for_each(|device| assert_eq!(on(device), on(Device::Seq)));
}

#[acc::region]
fn refreshed_now_and_then(a: &mut [i64], b: &mut [i64]) {
    let n = a.len();
    let mut cache = vec![1; n];
    for step in 0..3 {
        let is_due = step != 1;
        for i in 0..n {
            if is_due {
                cache[i] = a[i];
            }
        }
        for i in 0..n {
            b[i] = b[i].wrapping_mul(3) ^ cache[i];
        }
    }
}

#[acc::region]
fn ring_buffer(a: &mut [i64], b: &mut [i64]) {
    let n = a.len();
    let mut ring = vec![1; 2 * n];
    for step in 0..2 {
        let newest = step * n;
        for i in 0..n {
            ring[newest + i] = a[i];
        }
        for i in 0..n {
            b[i] = b[i].wrapping_mul(3) ^ ring[i];
        }
    }
}

#[test]
fn a_temporary_keeps_what_a_later_step_reads() {
    agree(on_each_size(refreshed_now_and_then));
    agree(on_each_size(ring_buffer));
}

#[acc::region]
fn powers(out: &mut [f64; 8], scale: &mut [f64; 8]) {
    for i in 0..8 {
        scale[i] += 1.0;
    }
    for i in 0..8 {
        out[i as usize] = scale[i as usize] * f64::from(i - 4);
    }
}

#[test]
fn counters_over_the_same_literals_keep_their_own_types() {
    agree(|| {
        let mut out = [0.0; 8];
        powers(&mut out, &mut [2.0; 8]);
        out
    });
}
