//! Points that compete for one place: the elements of a histogram, the scalars of an argmin, the first hit of a search.

mod history;
mod order;
mod planner;
mod scatter;
mod search;
mod selection;

pub use planner::{Exemptions, likely_plans, plans, widest};
pub use scatter::{Overflow, Scatter, Writing};
pub use selection::{Key, Nan, Selection};

use crate::{Extent, Obstacle, Plan};
use acc_ir::{ArrayId, Nest, SiteId};
use std::collections::BTreeSet;

impl Plan {
    pub fn scatter_of(&self, array: ArrayId) -> Option<&Scatter> {
        self.scatters.iter().find(|scatter| scatter.array == array)
    }

    /// Whether only the first point that leaves the nest counts.
    pub fn is_search(&self) -> bool {
        self.selections.iter().any(|selection| selection.exit.is_some())
    }

    /// Drops the checks that a kernel replaces, and makes sure that it can number the points.
    pub(crate) fn settle_contention(
        &self,
        nest: &Nest,
        extents: &[Extent],
        unproven: &mut BTreeSet<SiteId>,
    ) -> Result<(), Obstacle> {
        unproven.retain(|site| self.scatters.iter().all(|scatter| !scatter.checks.contains(site)));
        let points = extents.iter().try_fold(1i64, |points, extent| points.checked_mul(extent.count as i64));
        if self.is_search() && points.is_none() { Err(Obstacle::EarlyExit { at: nest.at }) } else { Ok(()) }
    }

    /// Whether a kernel may fault where the plain loop would not, or the plain loop could fault on its leavings.
    pub(crate) fn speculates(&self, has_checks: bool) -> bool {
        self.scatters.iter().any(|scatter| !scatter.checks.is_empty())
            || self.selections.iter().any(|selection| has_checks || selection.nan != Nan::Loses)
    }

    /// The scatters and selections in words, for the feedback.
    pub fn describe_contention(&self, nest: &Nest) -> Vec<String> {
        let scatters = self.scatters.iter().map(|scatter| {
            let (name, ty) = (&nest.arrays[scatter.array.0].name, nest.arrays[scatter.array.0].ty);
            match scatter.writing {
                Writing::Fold(crate::ReductionOp::Sum) if ty.is_float() => {
                    format!("scatter-add into `{name}`, in no fixed order")
                }
                Writing::Fold(op) => format!("histogram: {} reduction into the elements of `{name}`", op.symbol(ty)),
                Writing::Mark(value) => format!("scatter into `{name}`: every store writes {value}"),
                Writing::Last => format!("scatter into `{name}`: the last store to an element wins"),
            }
        });
        let selections = self.selections.iter().map(|selection| {
            let kept = selection.scalars.iter().map(|&k| &nest.carried[k]).filter(|carried| carried.live_after);
            let mut names: Vec<_> = kept.map(|carried| format!("`{}`", nest.vars[carried.var.0].name)).collect();
            names.dedup();
            let (names, which) = (names.join(", "), if selection.ties_go_late { "last" } else { "first" });
            match selection.keys.first() {
                _ if selection.exit.is_some() => "search: the first hit wins, and work past it is cut short".into(),
                _ if selection.nan == Nan::Unknown => {
                    format!("argmin or argmax into {names}, if the first call finds an order")
                }
                Some(Key { is_max: true, .. }) => format!("argmax into {names}: the {which} of equals wins"),
                Some(_) => format!("argmin into {names}: the {which} of equals wins"),
                None => format!("the {which} assignment to {names} wins"),
            }
        });
        scatters.chain(selections).collect()
    }
}
