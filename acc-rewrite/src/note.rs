//! What has been done to a loop. Each rewrite is worded here once, for both the build and the run.

use std::fmt;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Rewrite {
    /// The loop is split at the value of this counter.
    Split(String),
    Privatised(String),
    Distributed {
        loops: usize,
        expanded: Vec<String>,
    },
    /// The loop collects this element in a variable.
    Promoted(String),
    /// The host runs the loop.
    Driven,
    /// Each wave has one value of this sum.
    Wavefront(String),
    /// The loop moves inside the parallel one, and runs in order there.
    Interchanged,
    Parallel {
        is_triangular: bool,
    },
    /// One thread runs the loop.
    Serial,
}

impl fmt::Display for Rewrite {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Rewrite::Split(pivot) => write!(f, "split into the iterations before, at and after `{pivot}`"),
            Rewrite::Privatised(array) => {
                write!(f, "`{array}` is private to each iteration, and keeps the values of the last")
            }
            Rewrite::Distributed { loops, expanded } => {
                write!(f, "distributed into {loops} loops")?;
                match &expanded[..] {
                    [] => Ok(()),
                    names => write!(f, ", which pass `{}` in temporary arrays", names.join("`, `")),
                }
            }
            Rewrite::Promoted(element) => write!(f, "reduction into `{element}`"),
            Rewrite::Driven => write!(f, "in order on the host, around the kernels inside it"),
            Rewrite::Wavefront(sum) => write!(f, "skewed into wavefronts: the points with one `{sum}` run together"),
            Rewrite::Interchanged => {
                write!(f, "interchanged with the parallel loop inside it: in order within each thread")
            }
            Rewrite::Parallel { is_triangular: false } => write!(f, "parallel"),
            Rewrite::Parallel { is_triangular: true } => write!(f, "parallel, over a rectangle around its bounds"),
            Rewrite::Serial => write!(f, "in order, on one thread"),
        }
    }
}
