//! What a nest may call or run over with no directive of its own: a region's functions, closures and ranges.

use crate::harness::*;

#[derive(Debug)]
struct Rod {
    heat: Vec<i64>,
    next: Vec<i64>,
    rate: i64,
}

#[acc::region]
impl Rod {
    fn new(len: usize) -> Self {
        Rod { heat: integers(len, 1), next: vec![0; len], rate: 3 }
    }
    fn half(x: i64) -> i64 {
        x / 2
    }
    fn flow(&self, i: usize) -> i64 {
        Self::half(self.heat[i - 1] + self.heat[i + 1]) / self.rate
    }
    fn step(&mut self, time: usize) {
        for i in 1..self.heat.len() - 1 {
            self.next[i] = self.flow(i) + time as i64;
        }
        for i in 1..self.heat.len() - 1 {
            self.heat[i] += self.next[i];
        }
    }
    fn cool(&mut self) {
        for x in &mut self.heat {
            *x -= 1;
        }
    }
    fn solve(&mut self) {
        for time in 0..3 {
            self.step(time);
        }
        for _ in 0..2 {
            self.cool();
        }
    }
}

#[test]
fn the_methods_of_a_region_are_routines_and_its_steps_stay_nests() {
    let solved = || {
        let mut rod = Rod::new(50);
        rod.solve();
        rod
    };
    agree(solved);
    let (_, stats) = measure_on(acc::Device::Emu, solved);
    let nests: Vec<_> = stats.nests.iter().map(|nest| (nest.function, nest.runs)).collect();
    assert_eq!(nests, [("step", 3), ("step", 3), ("cool", 2)]);
    assert_eq!(stats.bytes_to_device, 8 * 50);
}

#[acc::region]
mod filters {
    fn square<T: Copy + std::ops::Mul<Output = T>>(x: T) -> T {
        x * x
    }
    pub fn apply(a: &mut [i64], b: &mut [i64]) {
        for i in 0..a.len() {
            a[i] = square(b[i]) + inner::twice(a[i]);
        }
    }
    mod inner {
        pub fn twice(x: i64) -> i64 {
            2 * x
        }
    }
}

#[test]
fn so_are_the_functions_of_a_module() {
    agree(on_each_size(filters::apply));
}

#[test]
fn and_the_functions_declared_in_a_region() {
    #[acc::region]
    fn run(a: &mut [i64], b: &mut [i64]) {
        for i in 0..a.len() {
            a[i] = cube(b[i]);
        }
        fn cube(x: i64) -> i64 {
            x * x * x
        }
    }
    agree(on_each_size(run));
}

#[test]
fn a_move_closure_that_copies_numbers_is_inlined() {
    #[acc::region]
    fn run(a: &mut [i64], b: &mut [i64]) {
        let (width, scale) = (a.len() / 4, 3);
        let at = move |i: usize, j: usize| i * width + j;
        let scaled = move |x: i64| x * scale;
        for i in 0..4 {
            for j in 0..width {
                a[at(i, j)] = scaled(b[at(3 - i, j)]);
            }
        }
    }
    agree(on_each_size(run));
}

#[test]
fn a_move_closure_keeps_what_it_took() {
    #[acc::region]
    fn run(a: &mut [i64], b: &mut [i64]) {
        let (mut scale, table) = (3, b.to_vec());
        let scaled = move |x: i64| x * scale;
        let looked_up = move |i: usize| table[i];
        scale += 1;
        for i in 0..a.len() {
            a[i] = scaled(a[i]) + scale;
        }
        for i in 0..a.len() {
            a[i] += looked_up(i);
        }
    }
    is_right(on_each_size(run));
}

#[test]
fn a_variable_may_hold_the_range() {
    #[acc::region]
    fn run(a: &mut [i64], b: &mut [i64]) -> i64 {
        let inner = 1..7;
        let edge = 0..=7;
        for i in inner.clone() {
            for j in inner.clone() {
                a[i * 8 + j] = b[i * 8 + j - 1] + b[i * 8 + j + 8];
            }
        }
        for j in edge {
            a[j] = 0;
        }
        inner.map(|i| a[i * 9]).sum()
    }
    agree(on_size(64, run));
}

#[test]
fn a_range_that_is_shadowed_or_advanced_is_left_alone() {
    #[acc::region]
    fn run(a: &mut [i64], _: &mut [i64]) {
        let part = 0..4;
        for part in [part.clone(), 2..9] {
            for i in part {
                a[i] += 1;
            }
        }
        let mut rest = 0..9;
        rest.next();
        for i in rest {
            a[i] *= 2;
        }
    }
    is_right(on_size(9, run));
}

#[test]
fn reduce_by_min_or_max_is_a_reduction() {
    #[acc::region]
    fn extremes(x: &[f64]) -> [Option<f64>; 2] {
        [x.iter().copied().reduce(f64::max), x.iter().map(|x| x.abs()).reduce(f64::min)]
    }
    agree(|| [vec![], vec![f64::NAN], vec![f64::NAN, -2.0], floats(257, 1)].map(|x| extremes(&x)));
}

#[test]
fn a_parameter_may_hold_the_range() {
    #[acc::region]
    fn clear(a: &mut [i64], part: std::ops::Range<usize>) {
        for i in part {
            a[i] = 0;
        }
    }
    agree(on_size(33, |a, _| clear(a, 2..30)));
}
