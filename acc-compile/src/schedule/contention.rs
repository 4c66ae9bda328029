//! The decisions for points that compete: which histograms go through shared memory, and the shape of a search.

use super::{Dimension, Target, grid};
use acc_analysis::{Overflow, Plan, Survey, Writing};
use acc_ir::{ArrayId, Nest};

/// What the bins may take of a block's shared memory, which leaves room for its reductions.
const BIN_BYTES: usize = 32 << 10;
/// Fewer bins than this make no other kernel.
const LEAST_BINS: usize = 256;

/// A block of a search takes this many light points for each thread with one ticket, if there are enough.
const ROUNDS: u32 = 16;
const ENOUGH_POINTS: u64 = 1 << 20;

/// The arrays of which each block keeps a copy, each with the number of its elements.
pub fn bins(nest: &Nest, plan: &Plan, survey: &Survey, has_loops: bool) -> Vec<(ArrayId, u32)> {
    let points = survey.extents.iter().fold(1u64, |points, extent| points.saturating_mul(extent.count));
    let (mut bins, mut bytes) = (vec![], 0);
    for scatter in plan.scatters.iter().filter(|it| matches!(it.writing, Writing::Fold(_))) {
        let used = survey.footprints[scatter.array.0].writes.hull().end;
        let len = used.clamp(LEAST_BINS, 2 * BIN_BYTES).next_power_of_two();
        let size = len * nest.arrays[scatter.array.0].ty.bytes();
        // A copy starts at zero, so a checked sum can only rise there.
        let can_split = matches!(scatter.overflow, Overflow::Unchecked | Overflow::Upwards);
        if can_split && bytes + size <= BIN_BYTES && (has_loops || points >= used as u64) {
            bytes += size;
            bins.push((scatter.array, len as u32));
        }
    }
    bins
}

pub fn stamped(plan: &Plan) -> Vec<ArrayId> {
    plan.scatters.iter().filter(|scatter| scatter.writing == Writing::Last).map(|scatter| scatter.array).collect()
}

pub fn stamps(survey: &Survey, array: ArrayId) -> usize {
    survey.footprints[array.0].writes.hull().end.max(1)
}

/// The size of the last scratch buffer, if there is one that starts at zero.
pub fn board_bytes(plan: &Plan, survey: &Survey) -> Option<usize> {
    let words = stamped(plan).into_iter().map(|array| stamps(survey, array)).reduce(|a, b| a + b);
    words.or(plan.is_search().then_some(crate::contention::SEARCH_WORDS)).map(|words| words * size_of::<u64>())
}

/// Makes a search one row of blocks, each one row of threads. Gives the blocks along each dimension.
pub fn search(dimensions: &mut [Dimension], counts: &[u64], target: Target, has_loops: bool) -> Vec<u32> {
    let points = counts.iter().fold(1u64, |points, &count| points.saturating_mul(count));
    dimensions.iter_mut().for_each(|dimension| (dimension.threads, dimension.repeats) = (1, 1));
    dimensions[0].threads = if has_loops && target == Target::Cores { 32 } else { 256 };
    dimensions[0].repeats = if has_loops || points < ENOUGH_POINTS { 1 } else { ROUNDS };
    let stretches = points.div_ceil((dimensions[0].threads * dimensions[0].repeats).into());
    let mut blocks = vec![1; dimensions.len()];
    blocks[0] = stretches.min(grid::reducing_limit(target, true)) as u32;
    blocks
}
