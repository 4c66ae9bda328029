//! Footprints of triangles, bands and strides, against the elements that the nest really touches.

use crate::build::*;
use crate::cells::elements;
use crate::oracle::Oracle;
use crate::random::Random;
use acc_analysis::{Footprint, Plan, plans, survey, survey_in_order};
use acc_ir::{Nest, Op};
use std::collections::BTreeSet;

/// That of `a` for a table with sides of `n`, as a plan finds it if there is one, and how many elements are touched.
fn checked(n: i64, seed: u64, body: impl FnOnce(Slice, Slice)) -> (Footprint, usize) {
    let nest: Nest = nest(|| {
        let [a, b] = arrays(["a", "b"]);
        body(a, b);
    });
    let (inputs, no_axes) = (values(&nest, &[i128::from(n * n); 2]), Plan::default());
    let oracle = Oracle::run(&nest, &no_axes, &inputs, None);
    let (mut written, mut exposed) = (BTreeSet::new(), BTreeSet::new());
    for touch in oracle.touches.iter().filter(|touch| touch.array.0 == 0) {
        if touch.writes {
            written.insert(touch.index);
        } else if !written.contains(&touch.index) {
            exposed.insert(touch.index);
        }
    }
    let planned = plans(&nest).into_iter().flatten().filter_map(|plan| survey(&nest, &plan, &inputs).ok());
    let mut found: Vec<_> = planned.chain(survey_in_order(&nest, &inputs, false)).collect();
    for Footprint { needs, writes } in found.iter().map(|survey| &survey.footprints[0]) {
        assert!(needs.hull().end.max(writes.hull().end) as i64 <= n * n, "seed {seed}: a set leaves the array");
        let (needs, writes) = (elements(needs), elements(writes));
        assert!(needs.is_superset(&exposed) && writes.is_superset(&written), "seed {seed}: an access is missed");
        let is_settled = (&writes - &needs).is_subset(&written);
        assert!(is_settled || !oracle.failed.is_empty(), "seed {seed}: an element is neither needed nor written");
    }
    (found.remove(0).footprints.remove(0), (&written | &exposed).len())
}

const N: i64 = 256;

/// The needs and the writes, in hundredths of the elements that are touched.
fn percent(body: impl FnOnce(Slice, Slice)) -> [usize; 2] {
    let (Footprint { needs, writes }, touched) = checked(N, 0, body);
    assert!(needs.strips().len().max(writes.strips().len()) <= 64, "{needs:?} {writes:?}");
    [needs, writes].map(|cells| 100 * cells.count() / touched)
}

#[test]
fn a_triangle_moves_little_more_than_itself() {
    let lower = percent(|a, _| each("i", 0, N, |i| each("j", 0, i + 1, |j| a.set(i * N + j, 1))));
    let turned = percent(|a, _| each("i", 0, N, |i| each("j", i, N, |j| a.set(j * N + i, 1))));
    let tested = percent(|a, _| grid(0, [N.into(); 2], |i, j| when(j.with(Op::Gt, i), || a.set(i * N + j, 1))));
    for [needs, writes] in [lower, turned, tested] {
        assert!(needs <= 14 && writes <= 107, "{needs} {writes}");
    }
    let [needs, _] =
        percent(|a, b| each("i", 0, N, |i| each("j", 0, i, |j| b.set(i, a.at(i * N + j) + a.at(i * N + i)))));
    assert!(needs <= 107, "{needs}");
}

#[test]
fn two_triangles_fill_a_table() {
    let mirrored = |a: Slice, i: E, j: E| [i * N + j, j * N + i].into_iter().for_each(|cell| a.set(cell, 1));
    assert_eq!(percent(|a, _| each("i", 0, N, |i| each("j", i, N, |j| mirrored(a, i, j)))), [0, 100]);
    let with_diagonal = percent(|a, _| {
        each("i", 0, N, |i| {
            a.set(i * N + i, 0);
            each("j", 0, i, |j| mirrored(a, i, j));
        })
    });
    assert_eq!(with_diagonal, [0, 100]);
}

#[test]
fn a_band_a_column_and_a_diagonal_move_alone() {
    let [needs, writes] = percent(|a, _| {
        each("i", 0, N, |i| each("j", (i - 9).with(Op::Max, 0), (i + 10).with(Op::Min, N), |j| a.set(i * N + j, 1)))
    });
    assert!(needs <= 8 && writes <= 104, "{needs} {writes}");
    for stride in [N, N + 1, 100, 8] {
        assert_eq!(percent(|a, _| each("i", 0, N, |i| a.set(i * stride, 1))), [0, 100]);
    }
}

#[test]
fn a_row_that_is_filled_and_then_read_is_needed_only_where_it_was_not() {
    for seed in 0..600 {
        let random = Random::new(seed);
        let small = |most| random.within(0, most);
        let (step, inner, [rows, run], shift) = (small(2) + 1, small(3), [small(3) + 1, small(3) + 1], small(2));
        let (leap, read_step, count) = (step * inner + small(3) / 3, [step, 1, -step][small(2) as usize], small(6));
        let (found, _) = checked(40, seed, |a, b| {
            each("i", 1, 39, |i| {
                each("j", 0, rows, |j| each("k", 0, run, |k| a.set(i * 40 + j * leap + k * step, 0)));
                each("j", 0, count, |j| b.set(i, a.at(i * 40 + j * read_step + shift * step)));
            })
        });
        let is_within = read_step == step && shift + count <= run && leap <= 1;
        assert!(!is_within || step > 1 || found.needs.is_empty(), "seed {seed}");
    }
}

/// Loops and conditions with slanted bounds, around accesses to a table.
fn statements(random: &Random, n: i64, [a, b]: [Slice; 2], counters: &[E], stop: Option<acc_ir::Label>, depth: i64) {
    let counter = || counters[random.within(0, counters.len() as i64 - 1) as usize];
    let slanted = || match random.within(0, 8) {
        0 => counter() + random.within(-9, 9),
        1 => E::from(n - 1) - counter(),
        2 => counter() / random.within(2, 3),
        3 => counter() * 2,
        4 => counter() + counter(),
        5 => random.within(0, n).into(),
        _ => counter(),
    };
    let last = counters[counters.len() - 1];
    let cell = || {
        [counter() * n + last, last * n + counter(), (E::from(n - 1) - counter()) * n + last]
            [random.within(0, 2) as usize]
    };
    for _ in 0..random.within(1, 2) {
        let inner = |counters: &[E], stop| statements(random, n, [a, b], counters, stop, depth - 1);
        let test = || match random.within(0, 5) {
            0 => b.at(counter()).with(Op::Gt, 0),
            1 => counter().with(Op::Lt, slanted()) & counter().with(Op::Ge, slanted()),
            _ => counter().with([Op::Lt, Op::Ge, Op::Ne][random.within(0, 2) as usize], slanted()),
        };
        match if counters.len() == 1 { 7 } else { random.within(0, if depth > 0 { 7 } else { 4 }) } {
            0 => b.set(counter(), a.at(cell())),
            1 if let Some(label) = stop => when(test(), || exit(label)),
            1..=4 => a.set(cell(), 1),
            5 => when(test(), || inner(counters, stop)),
            6 => either(test(), || inner(counters, stop), || inner(counters, stop)),
            _ if counters.len() == 3 => block(|next| inner(counters, Some(next))),
            _ => {
                let (i, width) = (counter(), random.within(0, 9));
                let ends =
                    [[0.into(), slanted()], [slanted(), n.into()], [slanted(), slanted()], [i - width, i + width]];
                let [lo, hi] = ends[random.within(0, 3) as usize];
                block(|end| {
                    let stop = [stop, stop, Some(end)][random.within(0, 2) as usize];
                    each("j", lo.with(Op::Max, 0), hi.with(Op::Min, n), |j| inner(&[counters, &[j]].concat(), stop));
                });
            }
        }
    }
}

#[test]
fn footprints_of_random_slanted_nests_hold() {
    let mut spared = 0;
    for seed in 0..400 {
        let random = Random::new(seed);
        let n = random.within(33, 50);
        let (Footprint { needs, writes }, _) = checked(n, seed, |a, b| {
            let nest = |stop| each("i", random.within(0, 2), n, |i| statements(&random, n, [a, b], &[i], stop, 2));
            if random.within(0, 5) == 0 { block(|end| nest(Some(end))) } else { nest(None) }
        });
        spared += usize::from(!needs.contains(&writes));
    }
    assert!(spared > 80, "only {spared} nests had sure writes");
}
