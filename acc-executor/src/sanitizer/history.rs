//! Finds races by remembering one write and one read of each element.
//!
//! Blocks run one after another, and barriers cut each into *phases*, which are numbered through the whole launch.
//! An earlier access is ordered before this one if it was in an earlier phase of this block, or by this thread.

use crate::violation::Flaw;

const LANE_BITS: u32 = 16;
/// Stands for two or more lanes.
const SEVERAL: u64 = (1 << LANE_BITS) - 1;
pub(super) const MAX_LANES: usize = SEVERAL as usize;
const PAGE: usize = 512;

/// A phase in the high bits and a lane in the low ones. Zero stands for no access.
type Stamp = u64;

#[derive(Clone, Copy, Default)]
pub(super) struct Clock {
    block_start: Stamp,
    phase_start: Stamp,
}

impl Clock {
    pub fn start_phase(&mut self) {
        self.phase_start += 1 << LANE_BITS;
    }

    pub fn start_block(&mut self) {
        self.start_phase();
        self.block_start = self.phase_start;
    }

    pub fn without_barriers(self) -> Clock {
        Clock { phase_start: self.block_start, ..self }
    }

    #[inline]
    fn stamp(self, lane: usize) -> Stamp {
        self.phase_start | lane as Stamp
    }

    #[inline]
    fn is_other_block(self, earlier: Stamp) -> bool {
        earlier != 0 && earlier < self.block_start
    }

    #[inline]
    fn is_other_lane(self, earlier: Stamp, lane: usize) -> bool {
        earlier >= self.phase_start && earlier != self.stamp(lane)
    }

    #[inline]
    fn check_order(self, earlier: Stamp, lane: usize, other_wrote: bool) -> Result<(), Flaw> {
        let same_block = self.is_other_lane(earlier, lane);
        if same_block || self.is_other_block(earlier) { Err(Flaw::Race { other_wrote, same_block }) } else { Ok(()) }
    }
}

/// What has happened to one element.
#[derive(Clone, Copy, Default)]
pub(super) struct History {
    write: Stamp,
    /// The read that most later writes would race with.
    read: Stamp,
}

impl History {
    #[inline]
    pub fn read(&mut self, clock: Clock, lane: usize) -> Result<(), Flaw> {
        clock.check_order(self.write, lane, true)?;
        if clock.is_other_lane(self.read, lane) {
            self.read |= SEVERAL;
        } else if !clock.is_other_block(self.read) {
            self.read = clock.stamp(lane);
        }
        Ok(())
    }

    #[inline]
    pub fn write(&mut self, clock: Clock, lane: usize) -> Result<(), Flaw> {
        clock.check_order(self.write, lane, true)?;
        clock.check_order(self.read, lane, false)?;
        self.write = clock.stamp(lane);
        Ok(())
    }

    #[inline]
    pub fn is_written_by_this_block(self, clock: Clock) -> bool {
        self.write >= clock.block_start
    }
}

/// The histories of an array's elements, in pages that are made when first touched.
#[derive(Default)]
pub(super) struct Histories(Vec<Option<Box<[History; PAGE]>>>);

impl Histories {
    #[inline]
    pub fn of(&mut self, element: usize) -> &mut History {
        let page = element / PAGE;
        if page >= self.0.len() {
            self.0.resize(page + 1, None);
        }
        &mut self.0[page].get_or_insert_with(blank_page)[element % PAGE]
    }
}

#[cold]
fn blank_page() -> Box<[History; PAGE]> {
    Box::new([History::default(); PAGE])
}
