//! Arrays of which several iterations write one element.

use crate::harness::*;

const LENGTHS: [usize; 7] = [0, 1, 3, 33, 257, 1030, 5003];

fn picks(len: usize, bins: usize, seed: u64) -> Vec<usize> {
    integers(len, seed).into_iter().enumerate().map(|(k, x)| ((x + 100) as usize * (1 + k % 97)) % bins).collect()
}

#[acc::region]
fn count(bins: &mut [u32], bytes: &[u8]) {
    for &byte in bytes {
        bins[byte as usize] += 1;
    }
}

#[acc::region]
fn add_up<T: Copy + std::ops::AddAssign>(bins: &mut [T], at: &[usize], x: &[T]) {
    for i in 0..x.len() {
        bins[at[i]] += x[i];
    }
}

#[test]
fn a_histogram_adds_to_what_its_bins_hold() {
    agree(|| {
        LENGTHS.map(|len| {
            let (mut bins, bytes): (_, Vec<u8>) = ([7; 256], picks(len + 3, 256, 1).iter().map(|&x| x as u8).collect());
            count(&mut bins, &bytes[3..]);
            bins
        })
    });
}

#[test]
fn bins_may_be_few_or_many_and_of_any_type() {
    macro_rules! on {
        ($($T:ty)*) => {$(
            for (bins, len) in [(1, 40), (3, 90), (300, 1000), (40_000, 1000)] {
                agree(|| {
                    let (mut all, x): (_, Vec<$T>) = (vec![1 as $T; bins], (0..len).map(|k| (k % 3) as $T).collect());
                    add_up(&mut all, &picks(len, bins, 2), &x);
                    all
                });
            }
        )*};
    }
    on!(u8 i16 i32 u64 f32 f64);
}

#[test]
fn every_operator_folds_into_bins() {
    #[acc::region]
    fn fold(at: &[usize], x: &[i64], bins: usize) -> impl std::fmt::Debug + use<> {
        let (mut least, mut most, mut bits) = (vec![50; bins], vec![-7.5; bins], vec![0u16; bins]);
        let (mut all, mut parity, mut product) = (vec![true; bins], vec![0u8; bins], vec![1u32; bins]);
        let (mut lowest, mut balance, mut total) = (vec![f32::INFINITY; bins], vec![3i64; bins], 0i64);
        for (&k, &v) in at.iter().zip(x) {
            least[k] = v.min(least[k]);
            let real = if v == 13 { f64::NAN } else { v as f64 + 0.5 };
            if v % 3 != 0 && real > most[k] {
                most[k] = real;
            }
            lowest[k] = lowest[k].min(real as f32);
            bits[k] |= 1 << (v & 15);
            all[k] &= v < 99;
            parity[k] ^= v as u8;
            product[k] = product[k].wrapping_mul(v as u32 | 1);
            if v > 0 {
                balance[k] += v;
            } else {
                let cell = &mut balance[bins - 1 - k];
                *cell -= 2 * v;
            }
            total = total.max(v);
        }
        (least, most, bits, all, parity, product, lowest, balance, total)
    }
    for bins in [5, 3000] {
        agree(|| LENGTHS.map(|len| fold(&picks(len, bins, 1), &integers(len, 2), bins)));
    }
}

#[test]
fn two_loops_and_the_fields_of_structs_make_histograms() {
    #[derive(Clone, Debug, Default)]
    struct Cluster {
        members: usize,
        mass: f64,
    }
    #[acc::region]
    fn gather(
        clusters: &mut [Cluster],
        sums: &mut [f64],
        joint: &mut [[u32; 4]],
        label: &[usize],
        x: &[f64],
        d: usize,
    ) {
        for i in 0..label.len() {
            for k in 0..d {
                sums[label[i] * d + k] += x[i * d + k];
            }
        }
        for i in 1..label.len() {
            clusters[label[i]].members += 1;
            clusters[label[i]].mass += x[i];
            joint[label[i]][label[i - 1] % 4] += 1;
        }
    }
    agree(|| {
        [1, 77, 1300].map(|len| {
            let (mut clusters, mut sums, mut joint) = (vec![Cluster::default(); 6], vec![0.5; 18], [[0; 4]; 6]);
            let x: Vec<f64> = integers(3 * len, 1).into_iter().map(|x| x as f64).collect();
            gather(&mut clusters, &mut sums, &mut joint, &picks(len, 6, 3), &x, 3);
            (clusters, sums, joint)
        })
    });
}

#[acc::region]
fn moments(total: &mut [f64], x: &[f64], last: usize) {
    for &v in x {
        total[0] += v;
        total[1] += v * v;
        if v > 1e9 {
            total[last] += 1.0;
        }
    }
}

#[test]
fn fixed_cells_are_reduced_in_a_fixed_order() {
    let run = |len| {
        let mut total = vec![1.0, 2.0];
        moments(&mut total, &floats(len, 1), 99);
        total
    };
    agree_within(1e-12, || LENGTHS.map(run).concat());
    for device in named_devices() {
        assert_eq!(acc::on(device, || run(50_000)), acc::on(device, || run(50_000)));
    }
}

#[test]
fn all_pairs_push_on_both_sides_in_one_launch() {
    #[acc::region]
    fn pairs(force: &mut [f64], x: &[f64]) {
        for i in 0..x.len() {
            for j in i + 1..x.len() {
                force[i] += x[j] - x[i];
                force[j] -= x[j] - x[i];
            }
        }
    }
    let run = || {
        let mut force = vec![0.0; 150];
        pairs(&mut force, &floats(150, 1));
        force
    };
    agree_within(1e-9, run);
    assert_eq!(measure_on(acc::Device::Emu, run).1.launches, 1);
}

#[test]
fn atomics_are_used_only_if_the_other_loops_are_too_short() {
    #[acc::region]
    fn columns(sums: &mut [i64], x: &[i64], rows: usize) {
        for i in 0..rows {
            for k in 0..sums.len() {
                sums[k] = sums[k].wrapping_add(x[i * sums.len() + k]);
            }
        }
    }
    for (rows, width) in [(9, 300), (33_000, 2)] {
        agree(|| {
            let mut sums = vec![1; width];
            columns(&mut sums, &integers(rows * width, 1), rows);
            sums
        });
    }
}

#[track_caller]
fn ends_alike<R: std::fmt::Debug>(panics: bool, work: impl Fn() -> R) {
    let wanted = acc::on(acc::Device::Seq, || panic_of(&work));
    assert_eq!(wanted.is_some(), panics);
    for device in named_devices() {
        assert_eq!(acc::on(device, || panic_of(&work)), wanted, "on {device}");
    }
    if !panics {
        is_right(work);
    }
}

#[test]
fn a_bin_overflows_just_when_it_does_in_the_plain_loop() {
    fn run<T: Copy + std::ops::AddAssign>(start: T, x: &[T]) -> Vec<T> {
        let mut bins = vec![start; 2];
        add_up(&mut bins, &vec![1; x.len()], x);
        bins
    }
    let checked = cfg!(debug_assertions);
    ends_alike(false, || run(0u16, &[15; 4369]));
    ends_alike(checked, || run(1u16, &[15; 4369]));
    // Only source order overflows in the first, and only other orders in the second.
    ends_alike(checked, || run(0i8, &[vec![1; 128], vec![0; 3000], vec![-1; 128]].concat()));
    ends_alike(false, || run(100i8, &[[-1; 1], [1; 1]].concat().repeat(2000)));
}

#[test]
fn an_index_out_of_range_panics_as_the_plain_loop_does() {
    let mut at = picks(3000, 10, 1);
    (at[1700], at[2900]) = (10, 11);
    ends_alike(true, || add_up(&mut [0.0; 10], &at, &floats(3000, 1)));
    ends_alike(true, || place(&mut [0; 10], &mut [0; 3000], &at));
}

#[acc::region]
fn place(out: &mut [i64], seen: &mut [i64], at: &[usize]) {
    for i in 0..at.len() {
        seen[i] += 1;
        out[at[i]] = i as i64;
        if i % 3 == 0 {
            out[at[i] / 2] = -(i as i64);
        }
    }
}

#[test]
fn the_last_store_wins() {
    #[acc::region]
    fn backwards(out: &mut [u8], marks: &mut [bool], at: &[usize], n: usize) {
        for i in (0..n).rev() {
            for j in 0..at.len() / n {
                out[at[j * n + i]] = (i + j) as u8;
            }
        }
        for &k in at {
            marks[k / 3] = true;
        }
    }
    for bins in [1, 13, 9000] {
        agree(|| {
            LENGTHS.map(|len| {
                let (mut out, mut seen, at) = (vec![-5; bins], vec![0; len], picks(len, bins, 4));
                let (mut bytes, mut marks) = (vec![9; bins], vec![false; bins]);
                place(&mut out, &mut seen, &at);
                backwards(&mut bytes, &mut marks, &at, 7);
                (out, seen, bytes, marks)
            })
        });
    }
}

#[test]
fn bins_that_are_read_in_another_way_keep_their_order() {
    #[acc::region]
    fn ranks(rank: &mut [i64], filled: &mut [i64]) {
        for i in 0..rank.len() {
            let k = rank[i].unsigned_abs() as usize / 8;
            rank[i] = filled[k];
            filled[k] += 1;
        }
    }
    #[acc::region]
    fn mixed(x: &mut [i64], bins: &mut [i64]) {
        for &v in x.iter() {
            bins[v.unsigned_abs() as usize] += 1;
            bins[v.unsigned_abs() as usize / 2] ^= 5;
        }
    }
    #[acc::region]
    fn stale(x: &mut [i64], bins: &mut [i64]) {
        for &v in x.iter() {
            let (j, k) = (v.unsigned_abs() as usize, v.unsigned_abs() as usize % 50);
            let (a, b) = (bins[j], bins[k]);
            bins[j] = a + 1;
            bins[k] = b + 1;
        }
    }
    for run in [ranks, mixed, stale] {
        stays_in_order("may touch", on_size(257, run));
    }
}

#[test]
fn two_scatters_into_one_array_are_not_fused() {
    #[acc::region]
    fn twice(out: &mut [i64], x: &mut [i64]) {
        for i in 0..x.len() {
            x[i] = x[i].abs();
            out[i % 7] = 1 + i as i64;
        }
        for i in 0..x.len() {
            out[x[i] as usize % 9] = -(i as i64);
        }
    }
    agree(on_size(257, twice));
}
