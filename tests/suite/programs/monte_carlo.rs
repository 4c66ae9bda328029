//! Monte Carlo integrals and paths, with a generator of its own for each sample.

use crate::harness::*;

#[acc::routine]
mod random {
    pub fn mix(mut z: u64) -> u64 {
        z = (z ^ (z >> 31)).wrapping_mul(0x7fb5_d329_728e_a185);
        z = (z ^ (z >> 27)).wrapping_mul(0x81da_def4_bc2d_d44d);
        z ^ (z >> 33)
    }

    pub fn uniform(state: &mut u64) -> f64 {
        *state = state.wrapping_add(0x9e37_79b9_7f4a_7c15);
        (mix(*state) >> 11) as f64 / (1u64 << 53) as f64
    }

    pub struct Rng {
        state: u64,
    }

    impl Rng {
        const SCALE: f64 = 1.0 / u32::MAX as f64;

        pub fn new(seed: u64) -> Self {
            Self { state: mix(seed) | 1 }
        }

        pub fn next_u32(&mut self) -> u32 {
            self.state ^= self.state << 13;
            self.state ^= self.state >> 7;
            self.state ^= self.state << 17;
            (self.state >> 32) as u32
        }

        pub fn unit(&mut self) -> f64 {
            self.next_u32() as f64 * Self::SCALE
        }

        pub fn normal(&mut self) -> f64 {
            let radius = (-2.0 * self.unit().max(f64::EPSILON).ln()).sqrt();
            radius * (std::f64::consts::TAU * self.unit()).sin()
        }
    }
}

use random::Rng;

#[acc::region]
fn pi(samples: u64) -> f64 {
    let hits = (0..samples)
        .filter(|&k| {
            let mut state = random::mix(k);
            let (x, y) = (random::uniform(&mut state), random::uniform(&mut state));
            x * x + y * y <= 1.0
        })
        .count();
    4.0 * hits as f64 / samples as f64
}

#[acc::region]
fn asian(paths: usize, days: usize) -> (f64, f64) {
    let (mut sum, mut squares) = (0.0, 0.0);
    for path in 0..paths {
        let mut rng = Rng::new(path as u64);
        let (mut spot, mut mean) = (100.0_f64, 0.0);
        for _ in 0..days {
            spot *= (0.0001 + 0.01 * rng.normal()).exp();
            mean += spot / days as f64;
        }
        let payoff = f64::max(mean - 100.0, 0.0);
        sum += payoff;
        squares += payoff * payoff;
    }
    (sum, squares)
}

#[acc::region]
fn walk(walkers: &mut [i32], generators: &mut [Rng], steps: usize) -> f64 {
    for _ in 0..steps {
        for (x, rng) in walkers.iter_mut().zip(generators.iter_mut()) {
            *x += if rng.next_u32() & 1 == 0 { -1 } else { 1 };
        }
    }
    walkers.iter().map(|&x| (x * x) as f64).sum::<f64>() / walkers.len() as f64
}

#[acc::region]
fn slab(neutrons: u32, depth: f64) -> [u32; 3] {
    let (mut reflected, mut absorbed, mut through) = (0, 0, 0);
    'history: for id in 0..neutrons {
        let mut rng = Rng::new(id.into());
        let (mut x, mut mu) = (0.0, 1.0);
        let is_through = loop {
            x += mu * rng.unit();
            if !(0.0..depth).contains(&x) {
                break x > 0.0;
            }
            if rng.unit() < 0.2 {
                absorbed += 1;
                continue 'history;
            }
            mu = 2.0 * rng.unit() - 1.0;
        };
        if is_through { through += 1 } else { reflected += 1 }
    }
    [reflected, absorbed, through]
}

#[acc::routine]
fn bell(x: f64) -> f64 {
    1.0 / (1.0 + x * x)
}

#[acc::region]
fn integrate(f: impl Fn(f64) -> f64, n: usize) -> f64 {
    (0..n).map(|i| f((i as f64 + 0.5) / n as f64)).sum::<f64>() / n as f64
}

#[acc::region]
fn midpoints(n: usize) -> f64 {
    (0..n).map(|i| (i as f64 + 0.5) / n as f64).map(bell).map(f64::sqrt).sum()
}

#[test]
fn estimates_do_not_depend_on_the_device() {
    agree_within(1e-11, || {
        let (sum, squares) = asian(100, 12);
        let mut generators: Vec<Rng> = (0..70).map(Rng::new).collect();
        let spread = walk(&mut [0; 70], &mut generators, 5);
        [vec![pi(500), sum, squares, spread, integrate(bell, 100), midpoints(99)], slab(200, 2.0).map(f64::from).into()]
            .concat()
    });
}
