//! Loops that are not parallel as written, and that run in parallel all the same.

use crate::harness::{agree, agree_within, floats, gpus, integers, is_right, measure_on, named_devices, panic_of};
use acc::Device;

const SIDES: [usize; 6] = [2, 3, 4, 9, 33, 41];

/// Runs on a square of integers of each size, and gives the squares.
fn on_squares<R: std::fmt::Debug>(run: fn(&mut [i64], usize) -> R) -> impl Fn() -> String {
    move || {
        let results = SIDES.map(|n| {
            let mut a = integers(n * n, 3);
            (run(&mut a, n), a)
        });
        format!("{results:?}")
    }
}

#[acc::region]
fn chained(a: &mut [i64], b: &mut [i64], c: &[i64]) {
    for i in 1..c.len() {
        b[i] = a[i - 1] + c[i];
        a[i] = 2 * c[i];
    }
}

#[acc::region]
fn shift_left(a: &mut [i64], n: usize) {
    for i in 0..n * n - 1 {
        let next = a[i + 1];
        a[i] = next * 3;
    }
}

#[test]
fn a_loop_is_distributed_along_its_dependences() {
    agree(on_squares(|a, n| {
        let mut b = vec![5; n * n];
        chained(a, &mut b, &integers(n * n, 4));
        b
    }));
    agree(on_squares(shift_left));
}

#[acc::region]
fn gauss_seidel(u: &mut [f64], n: usize, steps: usize) {
    for _ in 0..steps {
        for i in 1..n - 1 {
            for j in 1..n - 1 {
                let c = i * n + j;
                u[c] = (u[c - n - 1] + u[c - n + 1] + u[c - 1] + u[c + 1] + u[c + n - 1] + u[c + n + 1]) / 6.0;
            }
        }
    }
}

#[acc::region]
fn over_relax(u: &mut [Vec<f64>], omega: f64) -> f64 {
    let mut change = 0.0f64;
    for i in (1..u.len() - 1).rev() {
        for j in 1..u[0].len() - 1 {
            let step = omega * (0.25 * (u[i - 1][j] + u[i + 1][j] + u[i][j - 1] + u[i][j + 1]) - u[i][j]);
            u[i][j] += step;
            change = change.max(step.abs());
        }
    }
    change
}

#[acc::region]
fn edit_distance(a: &[i64], b: &[i64], table: &mut [usize]) -> usize {
    let width = b.len() + 1;
    for i in 1..=a.len() {
        for j in 1..=b.len() {
            let change = table[(i - 1) * width + j - 1] + usize::from(a[i - 1] % 3 != b[j - 1] % 3);
            table[i * width + j] = change.min(table[(i - 1) * width + j] + 1).min(table[i * width + j - 1] + 1);
        }
    }
    table[a.len() * width + b.len()]
}

#[test]
fn sweeps_in_place_run_as_wavefronts_with_the_same_bits() {
    for n in SIDES {
        let sweep = || {
            let mut u = floats(n * n, 1);
            gauss_seidel(&mut u, n, 3);
            u
        };
        if n > 3 { agree(sweep) } else { is_right(sweep) }
    }
    agree(|| {
        let mut u: Vec<Vec<f64>> = (0..13).map(|row| floats(29, row)).collect();
        (over_relax(&mut u, 1.5), u)
    });
    agree(|| {
        let mut table: Vec<usize> = (0..24 * 38).map(|c| if c < 38 { c } else { c / 38 }).collect();
        (edit_distance(&integers(23, 1), &integers(37, 2), &mut table), table)
    });
}

#[acc::region]
fn red_black_by_test(u: &mut [i64], n: usize) {
    for colour in 0..2 {
        for i in 1..n - 1 {
            for j in 1..n - 1 {
                if (i + j) % 2 == colour {
                    u[i * n + j] = u[i * n + j - 1] + u[i * n + j + 1] - u[(i - 1) * n + j] - u[(i + 1) * n + j];
                }
            }
        }
    }
}

#[acc::region]
fn red_black_by_step(u: &mut [i64], n: usize) {
    for colour in 0..2 {
        for i in 1..n - 1 {
            for j in (1 + (i + colour) % 2..n - 1).step_by(2) {
                u[i * n + j] = u[i * n + j - 1] + u[i * n + j + 1] - u[(i - 1) * n + j] - u[(i + 1) * n + j];
            }
        }
    }
}

#[test]
fn each_colour_of_a_chessboard_is_one_launch() {
    for sweep in [red_black_by_test, red_black_by_step] {
        agree(on_squares(sweep));
        for n in [40, 41] {
            assert_eq!(measure_on(Device::Emu, || sweep(&mut integers(n * n, 1), n)).1.launches, 2);
        }
    }
}

#[acc::region]
fn eliminate(a: &mut [f64], n: usize) {
    for k in 0..n {
        for i in k + 1..n {
            let factor = a[i * n + k] / a[k * n + k];
            for j in k..n {
                a[i * n + j] -= factor * a[k * n + j];
            }
        }
    }
}

#[acc::region]
fn gauss_jordan(a: &mut [f64], n: usize) {
    for k in 0..n {
        for i in 0..n {
            if i == k {
                continue;
            }
            let factor = a[i * n + k] / a[k * n + k];
            for j in 0..n {
                a[i * n + j] -= factor * a[k * n + j];
            }
        }
    }
}

#[acc::region]
fn shortest_paths(d: &mut [i64], n: usize) {
    for k in 0..n {
        for i in 0..n {
            for j in 0..n {
                d[i * n + j] = d[i * n + j].min((d[i * n + k] + d[k * n + j]) / 2);
            }
        }
    }
}

#[test]
fn a_loop_over_pivots_runs_on_the_host() {
    for solve in [eliminate, gauss_jordan] {
        agree(|| {
            SIDES.map(|n| {
                let mut a = floats(n * n, 5);
                solve(&mut a, n);
                a
            })
        });
    }
    agree(on_squares(shortest_paths));
}

#[acc::region]
fn substitute(l: &[f64], x: &mut [f64], n: usize) {
    for i in 0..n {
        for j in 0..i {
            x[i] -= l[i * n + j] * x[j] / 1000.0;
        }
        x[i] /= 2.0;
    }
}

#[acc::region]
fn margins(a: &mut [i64], n: usize) -> (Vec<i64>, Vec<i64>) {
    let (mut rows, mut columns) = (vec![1; n], vec![2; n]);
    for i in 0..n {
        for j in 0..n {
            rows[i] += a[i * n + j];
            columns[j] = columns[j].max(a[i * n + j]);
        }
    }
    (rows, columns)
}

#[test]
fn array_cells_collect_reductions() {
    agree_within(1e-12, || {
        let mut x = floats(37, 1);
        substitute(&floats(37 * 37, 2), &mut x, 37);
        x
    });
    agree(on_squares(margins));
}

#[acc::region]
fn smooth_rows(u: &mut [i64], scratch: &mut [i64], n: usize) {
    for r in 0..n {
        for c in 0..n {
            scratch[c] = u[r * n + c] + u[r * n + (c + 1) % n];
        }
        for c in 0..n {
            u[r * n + c] = 5 * scratch[n - 1 - c];
        }
    }
}

#[acc::region]
fn solve_rows(u: &mut [f64], n: usize) {
    let mut upper = vec![0.0; n];
    for r in 0..n {
        upper[0] = 0.25;
        for c in 1..n {
            upper[c] = 1.0 / (4.0 - upper[c - 1]);
            u[r * n + c] = (u[r * n + c] - u[r * n + c - 1]) * upper[c];
        }
        for c in (0..n - 1).rev() {
            u[r * n + c] -= upper[c] * u[r * n + c + 1];
        }
    }
}

#[test]
fn a_scratch_array_is_private_and_keeps_its_last_values() {
    agree(on_squares(|u, n| {
        let mut scratch = vec![-1; n + 2];
        smooth_rows(u, &mut scratch, n);
        scratch
    }));
    agree(|| {
        let mut u = floats(35 * 35, 1);
        solve_rows(&mut u, 35);
        u
    });
    for device in gpus() {
        let (_, stats) = measure_on(device, || smooth_rows(&mut integers(900, 1), &mut [0; 30], 30));
        assert_eq!((stats.launches, stats.bytes_to_device, stats.bytes_to_host), (2, 900 * 8, 930 * 8));
    }
}

#[acc::region]
fn multiply(c: &mut [i64], a: &[i64], n: usize) {
    for i in 0..n {
        for j in 0..n {
            c[i * n + j] *= 2;
        }
        for k in 0..n {
            for j in 0..=i {
                c[i * n + j] += a[i * n + k] * a[j * n + k];
            }
        }
    }
}

#[test]
fn an_imperfect_nest_with_few_rows_is_taken_apart_for_a_gpu() {
    let run = || {
        let mut c = integers(70 * 70, 1);
        multiply(&mut c, &integers(70 * 70, 2), 70);
        c
    };
    agree(run);
    assert_eq!(measure_on(Device::Emu, run).1.launches, 2);
}

#[acc::region]
fn gather_behind(a: &mut [i64], b: &mut [i64], table: &[i64], pick: &[usize]) {
    for i in 1..a.len() {
        a[i] += table[pick[i]];
        b[i] = 1000 / (a[i - 1] - 77);
    }
}

#[test]
fn the_first_panic_is_that_of_the_plain_loop_whichever_launch_finds_one() {
    for (bad_index, zero) in [(30, 10), (10, 30), (99, 20)] {
        let run = || {
            let (mut a, mut pick) = (vec![1; 100], vec![0; 100]);
            (a[zero], pick[bad_index]) = (75, 5);
            gather_behind(&mut a, &mut [0; 100], &[2, 3], &pick)
        };
        let wanted = panic_of(|| acc::on(Device::Seq, run));
        assert!(wanted.is_some());
        named_devices().into_iter().for_each(|device| assert_eq!(panic_of(|| acc::on(device, run)), wanted));
    }
}

#[acc::region]
fn balance(table: &mut [i64], amounts: &[i32], n: usize) -> i32 {
    let mut total = 1;
    for i in 1..n {
        for j in 1..n {
            let old = table[i * n + j];
            table[i * n + j] = table[(i - 1) * n + j] ^ table[i * n + j - 1] ^ 1;
            if old <= table[i * n + j] {
                total += amounts[i * n + j];
                table[i * n + j] ^= 2;
            }
        }
    }
    total
}

#[test]
fn a_sum_in_a_wavefront_overflows_just_when_it_would_row_by_row() {
    // The second row undoes the first, which no diagonal notices.
    let run = |amount: i32| {
        let amounts = [vec![0; 21], vec![amount; 21], vec![-amount; 21], vec![0; 18 * 21]].concat();
        balance(&mut [0; 21 * 21], &amounts, 21)
    };
    agree(|| run(1000));
    for amount in [200_000_000, -200_000_000] {
        let on = |device| panic_of(|| acc::on(device, || run(amount)));
        assert_eq!(on(Device::Seq).is_some(), cfg!(debug_assertions));
        named_devices().into_iter().for_each(|device| assert_eq!(on(device), on(Device::Seq)));
    }
}

#[acc::region]
fn upwind(u: &mut [f64], steps: usize) {
    for _ in 0..steps {
        for i in (1..u.len()).rev() {
            u[i] -= 0.3 * (u[i] - u[i - 1]);
        }
    }
}

#[test]
fn an_update_in_place_that_needs_only_old_values_takes_two_launches() {
    let run = || {
        let mut u = floats(9000, 1);
        upwind(&mut u, 3);
        u
    };
    agree(run);
    assert_eq!(measure_on(Device::Emu, run).1.launches, 2 * 3);
}

#[acc::region]
fn knapsack(weights: &[usize], values: &[i64], capacity: usize) -> Vec<Vec<i64>> {
    let mut best = vec![vec![0; capacity + 1]; weights.len() + 1];
    for i in 1..=weights.len() {
        for room in 0..=capacity {
            best[i][room] = best[i - 1][room];
            if weights[i - 1] <= room {
                best[i][room] = best[i][room].max(best[i - 1][room - weights[i - 1]] + values[i - 1]);
            }
        }
    }
    best
}

#[test]
fn a_condition_on_an_element_bounds_an_index_that_loads_it_again() {
    agree(|| knapsack(&[3, 0, 7, 50, 2, 11], &[4, 1, 9, 99, 3, 12], 40));
}

#[acc::region]
fn closure(reaches: &mut [bool], n: usize) {
    for k in 0..n {
        for i in 0..n {
            if reaches[i * n + k] {
                for j in 0..n {
                    reaches[i * n + j] |= reaches[k * n + j];
                }
            }
        }
    }
}

#[acc::region]
fn routes(distance: &mut [Vec<i64>], next: &mut [Vec<i64>]) {
    let n = distance.len();
    for k in 0..n {
        for i in 0..n {
            for j in 0..n {
                if distance[i][k] != i64::MAX && distance[i][k] + distance[k][j] < distance[i][j] {
                    distance[i][j] = distance[i][k] + distance[k][j];
                    next[i][j] = next[i][k];
                }
            }
        }
    }
}

#[test]
fn conditions_do_not_keep_a_nest_from_being_split_around_its_pivot() {
    let n = 21;
    let reached = || {
        let mut reaches: Vec<bool> = integers(n * n, 1).iter().map(|it| *it > 85).collect();
        closure(&mut reaches, n);
        reaches
    };
    let routed = || {
        let rows = |seed| integers(n * n, seed).chunks(n).map(|row| row.iter().map(|it| it.abs()).collect()).collect();
        let (mut distance, mut next): (Vec<_>, Vec<_>) = (rows(1), rows(2));
        routes(&mut distance, &mut next);
        (distance, next)
    };
    is_right(reached);
    agree(routed);
    for stats in [measure_on(Device::Emu, reached).1, measure_on(Device::Emu, routed).1] {
        assert!(stats.launches < 12 * n as u64 && stats.nests.iter().all(|nest| nest.parallel), "{stats:?}");
    }
}
