//! What `auto` knows of a region's time loops: how many steps are to come, and what the GPU would have saved so far.

use crate::frame::Frame;
use smallvec::SmallVec;
use std::cell::{Cell, RefCell};

#[derive(Default)]
pub struct Outlook {
    /// The seconds that the GPU would have saved so far, had the data been there.
    pub forgone: Cell<f64>,
    /// How often the host's counted loops will come back to the statement at hand.
    pub repeats: Cell<f64>,
    /// The nests that have moved their data on the strength of that, by their addresses.
    pub hopeful: RefCell<SmallVec<[usize; 4]>>,
}

impl Outlook {
    /// When a region calls another, and when that returns.
    pub fn take_over(&self, other: &Outlook) {
        self.forgone.set(other.forgone.get());
        self.repeats.set(other.repeats.get());
        self.hopeful.swap(&other.hopeful);
    }
}

/// A loop over a range, which keeps the outlook up to date.
pub struct Rounds<'a, I> {
    range: I,
    outlook: &'a Outlook,
    outer: f64,
    all: f64,
}

impl Frame {
    /// For a loop that nothing leaves early.
    #[inline]
    pub fn rounds<I: Iterator>(&self, range: I) -> Rounds<'_, I> {
        Rounds { all: range.size_hint().0 as f64, range, outlook: &self.outlook, outer: self.outlook.repeats.get() }
    }
}

impl<I: Iterator> Iterator for Rounds<'_, I> {
    type Item = I::Item;

    #[inline]
    fn next(&mut self) -> Option<I::Item> {
        let item = self.range.next();
        self.outlook.repeats.set(self.outer * self.all + self.range.size_hint().0 as f64);
        item
    }
}

impl<I> Drop for Rounds<'_, I> {
    #[inline]
    fn drop(&mut self) {
        self.outlook.repeats.set(self.outer);
    }
}
