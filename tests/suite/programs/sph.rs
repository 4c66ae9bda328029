//! Smoothed particles, with a ragged list of neighbours for each.

use crate::harness::*;
use std::ops::{Add, AddAssign, Mul, Neg, Sub};

#[derive(Clone, Copy, Debug, Default)]
struct V2 {
    x: f64,
    y: f64,
}

#[acc::routine]
impl V2 {
    const ZERO: V2 = V2 { x: 0.0, y: 0.0 };

    fn new(x: f64, y: f64) -> Self {
        V2 { x, y }
    }

    fn dot(self, other: Self) -> f64 {
        self.x * other.x + self.y * other.y
    }

    fn length(&self) -> f64 {
        self.dot(*self).sqrt()
    }
}

macro_rules! componentwise {
    ($name:ident, $method:ident, $op:tt) => {
        #[acc::routine]
        impl $name for V2 {
            type Output = V2;
            fn $method(self, other: V2) -> V2 {
                V2::new(self.x $op other.x, self.y $op other.y)
            }
        }
    };
}
componentwise!(Add, add, +);
componentwise!(Sub, sub, -);

#[acc::routine]
impl Mul<V2> for f64 {
    type Output = V2;
    fn mul(self, v: V2) -> V2 {
        V2::new(self * v.x, self * v.y)
    }
}

#[acc::routine]
impl Neg for V2 {
    type Output = Self;
    fn neg(self) -> Self::Output {
        -1.0 * self
    }
}

#[acc::routine]
impl AddAssign for V2 {
    fn add_assign(&mut self, other: Self) {
        *self = *self + other;
    }
}

#[derive(Clone, Debug, Default)]
struct Particle {
    position: V2,
    velocity: V2,
    force: V2,
    density: f64,
    pressure: f64,
    neighbours: Vec<usize>,
}

const H: f64 = 4.0;

#[acc::routine]
fn kernel(r: f64) -> f64 {
    match r / H {
        q if q < 0.5 => 1.0 - 6.0 * q * q * (1.0 - q),
        q if q < 1.0 => 2.0 * (1.0 - q).powi(3),
        _ => 0.0,
    }
}

#[acc::region]
fn step(particles: &mut [Particle], lists: &[Vec<u32>], dt: f64) -> f64 {
    for i in 0..particles.len() {
        let here = particles[i].position;
        let density =
            1.0 + lists[i].iter().map(|&j| kernel((particles[j as usize].position - here).length())).sum::<f64>();
        let p = &mut particles[i];
        p.density = density;
        p.pressure = 3.0 * (density - 1.2).max(0.0);
    }
    let forces: Vec<V2> = particles
        .iter()
        .map(|p| {
            p.neighbours.iter().map(|&j| &particles[j]).fold(V2::new(0.0, -1.0), |force, q| {
                let r = q.position - p.position;
                force + (p.pressure + q.pressure) / q.density * kernel(r.length()) * -r
            })
        })
        .collect();
    for i in 0..particles.len() {
        let mut drag = V2::new(0.0, 0.0);
        for &j in &particles[i].neighbours {
            drag += 0.1 * (particles[j].velocity - particles[i].velocity);
        }
        particles[i].force = forces[i] + drag;
    }
    for p in particles.iter_mut() {
        p.velocity += dt * p.force;
        p.position += dt * p.velocity;
        if p.position.y < -14.0 {
            p.velocity.y *= -0.5;
        }
    }
    particles.iter().map(|p| 0.5 * p.velocity.dot(p.velocity)).sum()
}

#[test]
fn a_blob_falls() {
    agree_within(1e-12, || {
        let points: Vec<V2> = floats(2 * 90, 1).chunks(2).map(|p| V2::new(p[0], p[1])).collect();
        let near = |i: usize| (0..90).filter(|&j| j != i && (points[j] - points[i]).length() < H).collect::<Vec<_>>();
        let lists: Vec<Vec<u32>> = (0..90).map(|i| near(i).iter().map(|&j| j as u32).collect()).collect();
        let mut particles: Vec<Particle> = (0..90)
            .map(|i| Particle { position: points[i], velocity: V2::ZERO, neighbours: near(i), ..Default::default() })
            .collect();
        let energies: Vec<f64> = (0..3).map(|_| step(&mut particles, &lists, 0.01)).collect();
        particles.iter().flat_map(|p| [p.position.x, p.position.y]).chain(energies).collect()
    });
}
