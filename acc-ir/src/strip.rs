//! The shape of a two-dimensional copy.

use std::ops::Range;

/// `count` runs of `len` units each, the first at `start` and each `stride` after the one before.
/// Neither `len` nor `count` is zero, and `stride` is at least `len`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Strip {
    pub start: usize,
    pub len: usize,
    pub stride: usize,
    pub count: usize,
}

impl Strip {
    pub fn run(range: Range<usize>) -> Strip {
        Strip { start: range.start, len: range.len(), stride: range.len(), count: 1 }
    }

    /// The same strip in units `factor` times as small: from elements to bytes.
    pub fn scaled(self, factor: usize) -> Strip {
        Strip { start: self.start * factor, len: self.len * factor, stride: self.stride * factor, count: self.count }
    }

    /// The units covered.
    pub fn size(self) -> usize {
        self.len * self.count
    }

    /// One past the last unit.
    pub fn end(self) -> usize {
        self.start + (self.count - 1) * self.stride + self.len
    }

    pub fn runs(self) -> impl Iterator<Item = Range<usize>> {
        (0..self.count).map(move |k| self.start + k * self.stride..self.start + k * self.stride + self.len)
    }
}

/// `layers` equal strips, each `pitch` after the one before: a block of a grid with three dimensions.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Stack {
    pub first: Strip,
    pub pitch: usize,
    pub layers: usize,
}

/// How many different strips may take turns.
const LONGEST_PATTERN: usize = 64;

impl Stack {
    /// The same units, where a pattern of strips that repeats has become one stack for each of its strips.
    pub fn gather(mut strips: &[Strip]) -> impl Iterator<Item = Stack> {
        let patterns = std::iter::from_fn(move || {
            let (period, pitch, layers) = pattern(strips)?;
            let firsts = &strips[..period];
            strips = &strips[period * layers..];
            Some(firsts.iter().map(move |&first| Stack { first, pitch, layers }))
        });
        patterns.flatten()
    }

    pub fn strips(self) -> impl Iterator<Item = Strip> {
        (0..self.layers).map(move |k| Strip { start: self.first.start + k * self.pitch, ..self.first })
    }
}

/// The period, pitch and number of the repetitions that take in the most strips from the start.
fn pattern(strips: &[Strip]) -> Option<(usize, usize, usize)> {
    let (first, mut best) = (strips.first()?, (1, 0, 1));
    for period in 1..=LONGEST_PATTERN.min(strips.len() / 2) {
        if 2 * best.0 * best.2 > strips.len() {
            break;
        }
        let pitch = strips[period].start.saturating_sub(first.start);
        let repeats = |(early, late): &(&Strip, &Strip)| **late == Strip { start: early.start + pitch, ..**early };
        let layers = 1 + strips.iter().zip(&strips[period..]).take_while(repeats).count() / period;
        if layers > 1 && pitch >= first.end() - first.start && period * layers > best.0 * best.2 {
            best = (period, pitch, layers);
        }
    }
    Some(best)
}
