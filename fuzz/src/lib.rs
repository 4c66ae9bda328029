//! Random annotated programs, compared with their plain versions on each device.
//!
//! [`generate`] turns a seed into a program, [`batch`] builds a crate of them, [`subject`] is what that crate links
//! to, and [`tally`] runs it.

pub mod batch;
mod dice;
pub mod generate;
pub mod subject;
pub mod tally;
