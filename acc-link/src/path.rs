//! The way from a captured variable to data inside it.

use crate::{Field, Grid, Sequence, Tag};

/// A path through one or more containers leads to a *column*: one scalar of each element, which a device holds as a
/// flat array. The rows of nested containers lie one after another, each padded to the length of the longest.
#[derive(Clone, Debug, PartialEq)]
pub struct Path {
    pub capture: usize,
    pub steps: Vec<Step>,
}

#[derive(Clone, Copy, Debug)]
pub enum Step {
    Field(Field),
    /// Through a pointer, to a value of this size.
    Deref(usize),
    /// Into an `Option`. Past a `None`, scalars are zero and containers are empty.
    Payload(Field),
    /// From an enum to its bytes.
    Tag(Tag),
    /// To each element.
    Elements(Sequence),
    /// To one element of a short array.
    Item(Sequence, usize),
    /// To each element, in the order of their addresses.
    Cells(Grid),
}

/// Steps that start from one type are equal if they lead to the same place.
impl PartialEq for Step {
    fn eq(&self, other: &Step) -> bool {
        match (self, other) {
            (Step::Field(a), Step::Field(b)) => a.name == b.name,
            (Step::Item(_, a), Step::Item(_, b)) => a == b,
            _ => std::mem::discriminant(self) == std::mem::discriminant(other),
        }
    }
}

impl Path {
    pub fn then(&self, step: Step) -> Path {
        Path { capture: self.capture, steps: self.steps.iter().copied().chain([step]).collect() }
    }

    /// Whether it leads through fields alone to a number.
    pub fn is_plain(&self) -> bool {
        self.steps.iter().all(|step| matches!(step, Step::Field(_) | Step::Deref(_)))
    }

    /// The enum that it ends in, if it ends in one.
    pub fn tag(&self) -> Option<Tag> {
        if let Some(Step::Tag(tag)) = self.steps.last() { Some(*tag) } else { None }
    }

    /// How many containers it passes through.
    pub fn depth(&self) -> usize {
        self.steps.iter().filter(|step| matches!(step, Step::Elements(_) | Step::Cells(_))).count()
    }
}

/// A number that the host works out from the container at the end of a path.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Measure {
    /// Its length; of many, the longest.
    Len,
    /// Of a grid: the length of an axis, its stride, and how far the origin is from the lowest address.
    Axis(usize),
    Stride(usize),
    Origin,
    Rank,
    /// Whether each `Option` on the way holds a value.
    Presence,
}
