//! Annotated functions, held against their plain selves on each device. `ACC_TEST_CUDA=1` adds a real GPU.

// The forms that these lints dislike are among those being tested.
#![allow(clippy::needless_range_loop, clippy::manual_memcpy, clippy::assign_op_pattern, clippy::mut_range_bound)]

mod across_calls;
mod aliases;
mod all_pairs;
mod assignments;
mod bodies;
mod calls;
mod chains;
mod compaction;
mod complex;
mod copies;
mod copy_back;
mod data;
mod derefs;
mod directives;
mod enums;
mod field_names;
mod fresh;
mod fusion;
mod generated;
mod grids;
mod guards;
mod harness;
mod helpers;
mod histories;
mod host_code;
mod huge;
mod inductions;
mod lints;
mod loops;
mod mirrors;
mod moves;
mod numbers;
mod other_types;
mod panics;
mod programs;
mod reasons;
mod records;
mod reductions;
mod references;
mod rewrites;
mod rows;
mod scans;
mod searches;
mod settings;
mod signatures;
mod spellings;
mod still_compiles;
mod threads;
mod traffic;
mod traits;
mod typing;
mod values;
