//! D2Q9 flow past a cylinder, in nested fixed arrays with const tables.

use crate::harness::*;

const NX: usize = 24;
const NY: usize = 11;
const Q: usize = 9;
const W: [f64; Q] = [4. / 9., 1. / 9., 1. / 9., 1. / 9., 1. / 9., 1. / 36., 1. / 36., 1. / 36., 1. / 36.];
const CX: [i32; Q] = [0, 1, 0, -1, 0, 1, -1, -1, 1];
const CY: [i32; Q] = [0, 0, 1, 0, -1, 1, 1, -1, -1];
static OPPOSITE: [usize; Q] = [0, 3, 4, 1, 2, 7, 8, 5, 6];

type Lattice = [[[f64; Q]; NY]; NX];

#[acc::routine]
fn equilibrium(rho: f64, u: [f64; 2]) -> [f64; Q] {
    let usq = u[0] * u[0] + u[1] * u[1];
    let mut feq = [0.0; 9];
    for q in 0..Q {
        let cu = CX[q] as f64 * u[0] + CY[q] as f64 * u[1];
        feq[q] = W[q] * rho * (1.0 + 3.0 * cu + 4.5 * cu * cu - 1.5 * usq);
    }
    feq
}

#[acc::routine]
fn moments(cell: &[f64; Q]) -> (f64, [f64; 2]) {
    let rho: f64 = cell.iter().sum();
    let mut u = [0.0; 2];
    for (q, f) in cell.iter().enumerate() {
        u[0] += f * f64::from(CX[q]);
        u[1] += f * f64::from(CY[q]);
    }
    (rho, [u[0] / rho, u[1] / rho])
}

#[acc::region]
fn collide(f: &mut Lattice, solid: &[[bool; NY]; NX], omega: f64) {
    for (x, column) in f.iter_mut().enumerate() {
        for (y, cell) in column.iter_mut().enumerate() {
            if solid[x][y] {
                let old = *cell;
                for q in 0..Q {
                    cell[q] = old[OPPOSITE[q]];
                }
                continue;
            }
            let (rho, u) = moments(cell);
            let feq = equilibrium(rho, u);
            for q in 0..Q {
                cell[q] += omega * (feq[q] - cell[q]);
            }
        }
    }
}

#[acc::region]
fn push(f: &Lattice, next: &mut Lattice) {
    for x in 0..NX {
        for y in 0..NY {
            for (q, (&cx, &cy)) in CX.iter().zip(CY.iter()).enumerate() {
                let xn = (x as i32 + cx).rem_euclid(NX as i32) as usize;
                let yn = (y as i32 + cy).rem_euclid(NY as i32) as usize;
                next[xn][yn][q] = f[x][y][q];
            }
        }
    }
}

#[acc::region]
fn pull(f: &Lattice, next: &mut Lattice) {
    for x in 0..NX {
        for y in 0..NY {
            for q in 0..Q {
                let xs = (x as i32 - CX[q] + NX as i32) as usize % NX;
                let ys = (y as i32 - CY[q] + NY as i32) as usize % NY;
                next[x][y][q] = f[xs][ys][q];
            }
        }
    }
}

#[acc::region]
fn simulate(steps: usize) -> Vec<f64> {
    let mut solid = [[false; NY]; NX];
    for x in 0..NX {
        for y in 0..NY {
            solid[x][y] = (x as i32 - 6).pow(2) + (y as i32 - 5).pow(2) < 6;
        }
    }
    let mut f: Box<Lattice> = Box::new([[equilibrium(1.0, [0.05, 0.0]); NY]; NX]);
    let mut next = f.clone();
    for step in 0..steps {
        collide(&mut f, &solid, 1.6);
        if step % 2 == 0 {
            push(&f, &mut next);
        } else {
            pull(&f, &mut next);
        }
        std::mem::swap(&mut f, &mut next);
        for y in 0..NY {
            f[0][y] = equilibrium(1.0, [0.05, 0.0]);
            f[NX - 1][y] = f[NX - 2][y];
        }
    }
    let mass: f64 = f.iter().map(|column| column.iter().map(|cell| cell.iter().sum::<f64>()).sum::<f64>()).sum();
    let mut speeds: Vec<f64> = (0..NX * NY).map(|k| moments(&f[k / NY][k % NY]).1[0]).collect();
    speeds.push(mass);
    speeds
}

#[test]
fn flow_past_a_cylinder() {
    agree_within(1e-12, || simulate(6));
}
