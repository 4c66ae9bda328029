//! A recursive V-cycle over a `Vec` of levels, each a grid with `Index`.

use crate::harness::*;
use std::ops::{Index, IndexMut};

#[derive(Clone)]
struct Grid {
    n: usize,
    values: Vec<f64>,
}

#[acc::routine]
impl Index<usize> for Grid {
    type Output = [f64];
    fn index(&self, row: usize) -> &[f64] {
        &self.values[row * self.n..(row + 1) * self.n]
    }
}

#[acc::routine]
impl IndexMut<usize> for Grid {
    fn index_mut(&mut self, row: usize) -> &mut [f64] {
        let start = row * self.n;
        &mut self.values[start..start + self.n]
    }
}

struct Level {
    u: Grid,
    f: Grid,
    r: Grid,
}

#[acc::region]
fn residual(level: &mut Level) {
    let Level { u, f, r } = level;
    for i in 1..u.n - 1 {
        for j in 1..u.n - 1 {
            r[i][j] = f[i][j] - (4.0 * u[i][j] - u[i - 1][j] - u[i + 1][j] - u[i][j - 1] - u[i][j + 1]);
        }
    }
}

#[acc::region]
fn relax(level: &mut Level) {
    residual(level);
    level.u.values.iter_mut().zip(&level.r.values).for_each(|(u, r)| *u += 0.2 * r);
}

#[acc::region]
fn cycle(levels: &mut [Level], depth: usize) {
    relax(&mut levels[depth]);
    if depth + 1 == levels.len() {
        return;
    }
    residual(&mut levels[depth]);
    let (fine, coarse) = levels.split_at_mut(depth + 1);
    let (fine, coarse) = (&fine[depth], &mut coarse[0]);
    let n = coarse.u.n;
    for i in 1..n - 1 {
        for j in 1..n - 1 {
            coarse.f[i][j] = 4.0 * fine.r[2 * i][2 * j];
        }
    }
    coarse.u.values.fill(0.0);
    cycle(levels, depth + 1);
    let (fine, coarse) = levels.split_at_mut(depth + 1);
    let (u, e) = (&mut fine[depth].u, &coarse[0].u);
    for i in 0..n - 1 {
        for j in 0..n - 1 {
            u[2 * i][2 * j] += e[i][j];
            u[2 * i + 1][2 * j] += 0.5 * (e[i][j] + e[i + 1][j]);
            u[2 * i][2 * j + 1] += 0.5 * (e[i][j] + e[i][j + 1]);
            u[2 * i + 1][2 * j + 1] += 0.25 * (e[i][j] + e[i + 1][j] + e[i][j + 1] + e[i + 1][j + 1]);
        }
    }
    relax(&mut levels[depth]);
}

#[test]
fn a_v_cycle_visits_each_level() {
    agree(|| {
        let zeros = |n| Grid { n, values: vec![0.0; n * n] };
        let mut levels = Vec::from([17, 9, 5].map(|n| Level { u: zeros(n), f: zeros(n), r: zeros(n) }));
        levels[0].f.values = floats(17 * 17, 1);
        (0..2).for_each(|_| cycle(&mut levels, 0));
        levels.swap_remove(0).u.values
    });
}
