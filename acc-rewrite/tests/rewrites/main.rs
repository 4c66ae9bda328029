//! Each rewrite on the loops that it is for, and all of them against brute force.

#[allow(dead_code)]
#[path = "../../../acc-analysis/tests/analysis/build.rs"]
mod build;
mod machine;
mod random;
mod shapes;
