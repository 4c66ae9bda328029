//! What the stats say about the nests that run as written.

use crate::harness::*;
use acc::Device;

const N: usize = 8;

fn plain(x: i64) -> i64 {
    x + 1
}

/// The nest is the only one, runs once with this reason, and launches nothing.
#[track_caller]
fn is_one_nest(reason: &str, run: fn(&mut [i64], &mut [i64])) {
    is_right(on_size(N * N, run));
    for device in named_devices() {
        let (_, stats) = measure_on(device, on_size(N * N, run));
        let [nest] = &stats.nests[..] else { panic!("{:?}", stats.nests) };
        assert!(nest.reason.contains(reason), "{}", nest.reason);
        assert_eq!((nest.runs, stats.launches), (1, 0));
    }
}

#[test]
fn the_loop_for_one_cell_is_not_launched() {
    #[acc::region]
    fn unlowered(a: &mut [i64], b: &mut [i64]) {
        for i in 0..N {
            for j in 0..N {
                let mut sum = 0;
                for k in 0..N {
                    sum += b[i * N + k] * b[k * N + j];
                }
                a[i * N + j] = format!("{sum}").len() as i64;
            }
        }
    }
    is_one_nest("`format!`", unlowered);

    #[acc::region]
    fn unlinked(a: &mut [i64], b: &mut [i64]) {
        for i in 0..N {
            for j in 0..N {
                for k in 0..N {
                    a[i * N + j] += b[i * N + k] * b[k * N + j];
                }
                a[i * N + j] = plain(a[i * N + j]);
            }
        }
    }
    is_one_nest("`plain`", unlinked);
}

#[test]
fn but_a_sweep_is() {
    #[acc::region]
    fn run(a: &mut [i64], b: &mut [i64]) -> Vec<String> {
        let mut log = Vec::new();
        for k in 0..b.len() {
            let weight = b[k];
            for i in 0..a.len() {
                a[i] += weight;
            }
            log.push(format!("{weight}"));
        }
        log
    }
    agree(on_size(9, run));
}

struct Cells<'a>(&'a mut [i64]);

#[acc::routine]
impl Cells<'_> {
    fn put(&mut self, i: usize, value: i64) {
        self.0[i] = value;
    }
    fn shift(&mut self, i: usize) {
        self.0[i] = self.0[i - 1] / 2;
    }
}

#[test]
fn a_loop_that_reaches_its_array_through_calls_is_a_nest() {
    #[acc::region]
    fn unlowered(a: &mut [i64], _: &mut [i64]) {
        let mut cells = Cells(a);
        for i in 0..N {
            cells.put(i, format!("{i}").len() as i64);
        }
    }
    is_one_nest("`format!`", unlowered);

    #[acc::region]
    fn unlinked(a: &mut [i64], _: &mut [i64]) {
        let mut cells = Cells(a);
        for i in 0..N {
            cells.put(i, plain(2));
        }
    }
    is_one_nest("`plain`", unlinked);
}

#[test]
fn a_routine_is_quoted_as_it_is_written() {
    #[acc::region]
    fn run(a: &mut [i64], _: &mut [i64]) {
        let mut cells = Cells(a);
        for i in 1..N {
            cells.shift(i);
        }
    }
    is_one_nest("`self.0[i - 1]` reads", run);
}

#[test]
fn a_macro_from_outside_is_to_become_a_routine() {
    macro_rules! at {
        ($i:expr, $j:expr) => {
            $i * N + $j
        };
    }
    #[acc::region]
    fn run(a: &mut [i64], _: &mut [i64]) {
        for i in 0..N {
            for j in 0..N {
                a[at!(i, j)] += 1;
            }
        }
    }
    is_one_nest("`at!` cannot be offloaded; write out what it stands for, or make it a function", run);
}

#[test]
fn each_chain_that_runs_as_written_is_counted() {
    #[acc::region]
    fn run(a: &mut [i64], b: &mut [i64]) -> impl std::fmt::Debug + use<> {
        let first = a.iter().rposition(|x| *x > 50);
        let nearest = a.to_vec().into_iter().min_by_key(|x| x.abs());
        let rest: i64 = a.iter().skip_while(|x| **x < 0).sum();
        let (mut sums, products): (Vec<i64>, Vec<i64>) = a.iter().map(|x| (x + x, x * x)).unzip();
        sums.extend(b.iter().map(|x| x + 1));
        assert!(a.iter().all(|x| *x < 1000));
        (first, nearest, rest, sums, products)
    }
    is_right(on_each_size(run));
    let (_, stats) = measure_on(Device::Emu, on_size(N, run));
    let culprits: Vec<_> = stats.nests.iter().filter_map(|nest| nest.reason.split('`').nth(1)).collect();
    assert_eq!(culprits, ["rposition", "min_by_key", "skip_while", "unzip", "extend", "assert!"]);
}
