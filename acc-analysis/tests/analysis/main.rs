//! Each analysis on the forms that people write, and against brute force.

mod axes;
mod brute_force;
mod build;
mod cells;
mod cost;
mod footprints;
mod oracle;
mod random;
mod scalars;
mod shapes;
mod surveys;
