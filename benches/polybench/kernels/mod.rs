//! The thirty computations of PolyBench, written from their definitions, each with and without `#[acc::region]`.

#![allow(clippy::needless_range_loop, clippy::manual_memcpy)]

macro_rules! twice {
    ($($function:item)*) => {
        pub mod plain { $($function)* }
        pub mod annotated { $(#[acc::region] $function)* }
    };
}

mod blas;
mod medley;
mod products;
mod solvers;
mod stencils;

/// The arrays of one run.
#[derive(Clone, PartialEq)]
pub struct Data {
    floats: Vec<Vec<f64>>,
    integers: Vec<Vec<i32>>,
}

impl Data {
    /// The largest difference, relative to the largest value of its array. Any NaN or wrong integer makes it infinite.
    pub fn error(&self, expected: &Data) -> f64 {
        let of = |(found, expected): (&Vec<f64>, &Vec<f64>)| {
            let differences = found.iter().zip(expected).map(|(a, b)| (a - b).abs());
            let worst = differences.fold(0.0, |worst, it| if it.is_nan() { f64::INFINITY } else { it.max(worst) });
            worst / expected.iter().fold(1e-300, |size, it| it.abs().max(size))
        };
        let start = if self.integers == expected.integers { 0.0 } else { f64::INFINITY };
        self.floats.iter().zip(&expected.floats).map(of).fold(start, f64::max)
    }
}

pub type Sizes = [usize; 4];

pub struct Kernel {
    pub name: &'static str,
    /// Those of PolyBench's large data set.
    pub large: Sizes,
    pub data: fn(Sizes) -> Data,
    pub plain: fn(&mut Data, Sizes),
    pub annotated: fn(&mut Data, Sizes),
}

/// Fractions from 0 to 1, in no order.
fn noise(len: usize) -> Vec<f64> {
    let scramble = |x: u64| (x ^ x >> 29).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    (0..len as u64)
        .map(|k| (scramble(scramble(k + 1 + ((len as u64) << 32))) >> 11) as f64 / (1u64 << 53) as f64)
        .collect()
}

/// Symmetric, with a dominant diagonal.
fn definite(n: usize) -> Vec<f64> {
    (0..n * n).map(|c| if c / n == c % n { 20.0 } else { 1.0 / (1 + (c / n).abs_diff(c % n)) as f64 }).collect()
}

fn whole(len: usize, below: f64) -> Vec<i32> {
    noise(len).into_iter().map(|fraction| (fraction * below) as i32).collect()
}

/// Each row has the function, the large sizes, the arrays, and the arguments.
macro_rules! kernels {
    ($sizes:pat, $($group:ident::$name:ident $large:expr, [$($float:ident = $f:expr),*] [$($integer:ident = $i:expr),*] => $arguments:tt;)*) => {
        #[allow(unused_variables)]
        pub const KERNELS: &[Kernel] = &[$(Kernel {
            name: stringify!($name),
            large: $large,
            data: |$sizes| Data { floats: vec![$($f),*], integers: vec![$($i),*] },
            plain: |data, $sizes| {
                let ([$($float),*], [$($integer),*]) = (&mut data.floats[..], &mut data.integers[..]) else { unreachable!() };
                $group::plain::$name $arguments
            },
            annotated: |data, $sizes| {
                let ([$($float),*], [$($integer),*]) = (&mut data.floats[..], &mut data.integers[..]) else { unreachable!() };
                $group::annotated::$name $arguments
            },
        }),*];
    };
}

kernels! { [n, m, p, q],
    blas::gemm [1000, 1100, 1200, 0], [c = noise(n * m), a = noise(n * p), b = noise(p * m)] [] => (c, a, b, [n, m, p]);
    blas::gemver [2000; 4], [a = noise(n * n), x = noise(n), w = noise(n), given = noise(6 * n)] [] => (a, x, w, given, n);
    blas::gesummv [1300; 4], [y = noise(n), a = noise(n * n), b = definite(n), x = noise(n)] [] => (y, a, b, x, n);
    blas::symm [1000, 1200, 0, 0], [c = noise(n * m), a = noise(n * n), b = noise(n * m)] [] => (c, a, b, n, m);
    blas::syrk [1200, 1000, 0, 0], [c = noise(n * n), a = noise(n * m)] [] => (c, a, n, m);
    blas::syr2k [1200, 1000, 0, 0], [c = noise(n * n), a = noise(n * m), b = noise(n * m + 1)] [] => (c, a, b, n, m);
    blas::trmm [1000, 1200, 0, 0], [b = noise(n * m), a = noise(n * n)] [] => (b, a, n, m);
    products::two_mm [800, 900, 1100, 1200],
        [d = noise(n * q), a = noise(n * p), b = noise(p * m), c = noise(m * q)] [] => (d, a, b, c, [n, m, p, q]);
    products::three_mm [800, 900, 1000, 1150],
        [g = noise(n * q), a = noise(n * p), b = noise(p * m), c = noise(m * q), d = noise(q * q)] []
        => (g, a, b, c, d, [n, m, p, q]);
    products::atax [1900, 2100, 0, 0], [y = noise(m), a = noise(n * m), x = noise(m)] [] => (y, a, x, n, m);
    products::bicg [2100, 1900, 0, 0],
        [s = noise(m), t = noise(n), a = noise(n * m), r = noise(n), x = noise(m)] [] => (s, t, a, r, x, n, m);
    products::doitgen [150, 140, 160, 0], [a = noise(n * m * p), c = noise(p * p)] [] => (a, c, [n, m, p]);
    products::mvt [2000; 4],
        [u = noise(n), v = noise(n), a = noise(n * n), x = noise(n), y = noise(n + 1)] [] => (u, v, a, x, y, n);
    products::covariance [1400, 1200, 0, 0], [out = noise(m * m), samples = noise(n * m)] [] => (out, samples, n, m);
    products::correlation [1400, 1200, 0, 0], [out = noise(m * m), samples = noise(n * m)] [] => (out, samples, n, m);
    solvers::cholesky [2000; 4], [a = definite(n)] [] => (a, n);
    solvers::durbin [2000; 4], [y = noise(n), r = (2..n + 2).map(|k| 1.0 / (k * k) as f64).collect()] [] => (y, r, n);
    solvers::gramschmidt [1000, 1200, 0, 0],
        [a = noise(m * n), basis = vec![0.0; m * n], r = vec![0.0; n * n]] [] => (a, basis, r, m, n);
    solvers::lu [2000; 4], [a = definite(n)] [] => (a, n);
    solvers::ludcmp [2000; 4], [a = definite(n), x = noise(n), b = noise(n)] [] => (a, x, b, n);
    solvers::trisolv [2000; 4], [x = noise(n), l = definite(n), b = noise(n)] [] => (x, l, b, n);
    medley::deriche [4096, 2160, 0, 0], [out = vec![0.0; n * m], picture = noise(n * m)] [] => (out, picture, n, m);
    medley::floyd_warshall [2800; 4], [] [path = whole(n * n, 1e6)] => (path, n);
    medley::nussinov [2500; 4], [] [pairs = vec![0; n * n], strand = whole(n, 4.0)] => (pairs, strand, n);
    stencils::adi [1000, 500, 0, 0], [u = noise(n * n)] [] => (u, n, m);
    stencils::fdtd_2d [1000, 1200, 500, 0],
        [ex = noise(n * m), ey = noise(n * m), hz = noise(n * m), source = noise(p)] [] => (ex, ey, hz, source, n, m);
    stencils::heat_3d [120, 500, 0, 0], [u = noise(n * n * n)] [] => (u, n, m);
    stencils::jacobi_1d [2000, 500, 0, 0], [a = noise(n), b = noise(n)] [] => (a, b, m);
    stencils::jacobi_2d [1300, 500, 0, 0], [a = noise(n * n), b = noise(n * n)] [] => (a, b, n, m);
    stencils::seidel_2d [2000, 500, 0, 0], [a = noise(n * n)] [] => (a, n, m);
}
