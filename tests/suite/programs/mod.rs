//! Whole programs in the styles that people write, with nothing added but the directives.

mod black_scholes;
mod convolution;
mod euler;
mod fdtd;
mod ising;
mod kmeans;
mod lattice_boltzmann;
mod life;
mod mandelbrot;
mod matrices;
mod monte_carlo;
mod multigrid;
mod runge_kutta;
mod spectral;
mod sph;
mod stale_data;
