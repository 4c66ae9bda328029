//! Waves from three drops on a periodic sheet of shallow water, by Sadourny's scheme as in the benchmark `swim`.
//!
//! A step is three methods, each a region. The time loop is a region too, so the fields stay on the device: the six
//! that the first step reads go in once, and all thirteen come back once.

pub mod harness;

use harness::Count;

/// The side of a cell in metres, and a step in seconds.
const DX: f64 = 1e5;
const DT: f64 = 90.0;
/// The strength of the filter that keeps odd and even steps together.
const ALPHA: f64 = 0.001;

/// The velocity and the pressure at one time, on a staggered grid.
#[derive(Clone)]
struct Level {
    u: Vec<f64>,
    v: Vec<f64>,
    p: Vec<f64>,
}

struct Water {
    n: usize,
    old: Level,
    now: Level,
    new: Level,
    flux_u: Vec<f64>,
    flux_v: Vec<f64>,
    vorticity: Vec<f64>,
    head: Vec<f64>,
}

#[acc::region]
impl Water {
    fn find_fluxes(&mut self) {
        let n = self.n;
        for i in 0..n {
            for j in 0..n {
                let (up, down, left, right) = ((i + n - 1) % n, (i + 1) % n, (j + n - 1) % n, (j + 1) % n);
                let (k, north, west) = (i * n + j, up * n + j, i * n + left);
                let (u, v, p) = (&self.now.u, &self.now.v, &self.now.p);
                self.flux_u[k] = 0.5 * (p[k] + p[west]) * u[k];
                self.flux_v[k] = 0.5 * (p[k] + p[north]) * v[k];
                let curl = (v[k] - v[west] - u[k] + u[north]) / DX;
                self.vorticity[k] = 4.0 * curl / (p[k] + p[west] + p[north] + p[up * n + left]);
                let squares = u[k].powi(2) + u[i * n + right].powi(2) + v[k].powi(2) + v[down * n + j].powi(2);
                self.head[k] = p[k] + 0.25 * squares;
            }
        }
    }

    /// From the old level to the new one, `span` seconds later.
    fn leap(&mut self, span: f64) {
        let n = self.n;
        for i in 0..n {
            for j in 0..n {
                let (up, down, left, right) = ((i + n - 1) % n, (i + 1) % n, (j + n - 1) % n, (j + 1) % n);
                let (k, north, south, west, east) = (i * n + j, up * n + j, down * n + j, i * n + left, i * n + right);
                let (fu, fv, z, h) = (&self.flux_u, &self.flux_v, &self.vorticity, &self.head);
                let turn_u = (z[k] + z[south]) * (fv[k] + fv[west] + fv[south] + fv[down * n + left]) / 8.0;
                let turn_v = (z[k] + z[east]) * (fu[k] + fu[north] + fu[east] + fu[up * n + right]) / 8.0;
                self.new.u[k] = self.old.u[k] + span * (turn_u - (h[k] - h[west]) / DX);
                self.new.v[k] = self.old.v[k] - span * (turn_v + (h[k] - h[north]) / DX);
                self.new.p[k] = self.old.p[k] - span * (fu[east] - fu[k] + fv[south] - fv[k]) / DX;
            }
        }
    }

    /// The present becomes the past, smoothed in time, and the new level becomes the present.
    fn shift_levels(&mut self, alpha: f64) {
        for k in 0..self.n * self.n {
            self.old.u[k] = smooth(self.old.u[k], self.now.u[k], self.new.u[k], alpha);
            self.old.v[k] = smooth(self.old.v[k], self.now.v[k], self.new.v[k], alpha);
            self.old.p[k] = smooth(self.old.p[k], self.now.p[k], self.new.p[k], alpha);
            self.now.u[k] = self.new.u[k];
            self.now.v[k] = self.new.v[k];
            self.now.p[k] = self.new.p[k];
        }
    }

    fn run(&mut self, steps: usize) {
        for step in 0..steps {
            // The first step has no past to leap from.
            let (span, alpha) = if step == 0 { (DT, 0.0) } else { (2.0 * DT, ALPHA) };
            self.find_fluxes();
            self.leap(span);
            self.shift_levels(alpha);
            harness::progress(step + 1, steps);
        }
    }
}

#[acc::routine]
fn smooth(old: f64, now: f64, new: f64, alpha: f64) -> f64 {
    now + alpha * (new - 2.0 * now + old)
}

/// Still water, `n` cells square, with three humps.
fn drops(n: usize) -> Water {
    let zeros = || harness::array(n.saturating_mul(n), |_| 0.0);
    let p = harness::array(n.saturating_mul(n), |k| {
        let (y, x) = ((k / n) as f64 / n as f64, (k % n) as f64 / n as f64);
        let hump = |at_x: f64, at_y: f64| (-((x - at_x).hypot(y - at_y) / 0.04).powi(2)).exp();
        50_000.0 + 2000.0 * (hump(0.35, 0.35) + 0.8 * hump(0.7, 0.45) + 0.6 * hump(0.45, 0.7))
    });
    let now = Level { u: zeros(), v: zeros(), p };
    let (old, new) = (now.clone(), now.clone());
    Water { n, old, now, new, flux_u: zeros(), flux_v: zeros(), vorticity: zeros(), head: zeros() }
}

fn main() {
    let [size, steps] = harness::options(
        "Solves the shallow-water equations on a periodic square, and draws the pressure as shallow_water.png.",
        [
            Count { name: "--size", default: 512, help: "cells along each side, at least 2" },
            Count { name: "--steps", default: 600, help: "time steps" },
        ],
    );
    let n = size.max(2);

    let runs = harness::compare(|| drops(n), |water| water.run(steps));
    runs.check("u", 0.0, |water| &water.now.u);
    runs.check("v", 0.0, |water| &water.now.v);
    runs.check("p", 0.0, |water| &water.now.p);

    let (p, stats) = (&runs.accelerated.now.p, &runs.stats);
    let field = size_of_val(&p[..]);
    println!(
        "moved   {} bytes to the device and {} back; a field has {field}",
        stats.bytes_to_device, stats.bytes_to_host
    );
    println!(
        "result  {n} × {n} cells; the mean pressure is {:.3} after step {steps}",
        p.iter().sum::<f64>() / p.len() as f64
    );
    harness::save_picture("shallow_water.png", p, n);
}
