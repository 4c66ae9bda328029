//! The arrays of a launch, as residency knows them.

use super::Launch;
use crate::residency::{Binding, Owner, Path};
use acc_link::{ArraySource, Shape, Step, Storage};
use smallvec::SmallVec;

impl Launch<'_> {
    pub(super) fn bindings(&self) -> SmallVec<[Binding<'_>; 8]> {
        let ready = self.ready;
        let binding = |k: usize| {
            let owner = self.owner(k);
            let name = &ready.linked.nest.arrays[k].name;
            Binding { array: self.arguments.arrays[k], owner, name, footprint: &self.survey.footprints[k] }
        };
        (0..self.arguments.arrays.len()).map(binding).collect()
    }

    fn owner(&self, array: usize) -> Owner {
        let (ready, frame) = (self.ready, self.call.frame);
        let depth = frame.depth.get();
        let Some(capture) = ready.capture_of(array) else {
            return Owner {
                path: None,
                depth,
                owns: false,
                borrows: true,
                is_inline: false,
                is_standard: true,
                is_flat: true,
            };
        };
        let (used, is_flat) =
            (&self.call.source.uses[capture], matches!(ready.linked.arrays[array], ArraySource::Capture(_)));
        let steps = match ready.linked.arrays[array] {
            ArraySource::Path(path) | ArraySource::Lengths(path) => &ready.linked.paths[path].steps[..],
            _ => &[],
        };
        let mut beyond_pointers = steps.iter().skip_while(|step| matches!(step, Step::Deref(_)));
        let is_standard = is_flat || matches!(beyond_pointers.next(), Some(Step::Elements(_) | Step::Cells(_)));
        // A struct's `Drop` may read its fields, so only containers of containers are known to die unread.
        let is_owned = |step: &Step| matches!(step, Step::Elements(inner) if inner.storage.owned);
        let storage = match ready.types[capture].shape {
            Shape::Sequence(sequence) => sequence.storage,
            _ => {
                let entered = steps
                    .iter()
                    .find_map(|step| if let Step::Elements(first) = step { Some(first.storage) } else { None });
                Storage { owned: false, inline: entered.is_some_and(|storage| storage.inline) }
            }
        };
        // Of `ndarray`'s types, only those that own their elements have anything to drop.
        let is_owned_grid =
            matches!(ready.types[capture], acc_link::Type { shape: Shape::Grid(_), needs_drop: true, .. });
        let owns = used.is_whole
            && (storage.owned && steps.iter().all(is_owned) || is_owned_grid && matches!(steps, [Step::Cells(_)]));
        // An array that only a routine names still goes by its own path, so that `mem::swap` can move it.
        let named = |place: Path| {
            let leading = steps.iter().take_while(|step| matches!(step, Step::Deref(_) | Step::Field(_)));
            let fields = leading
                .filter_map(|step| if let Step::Field(field) = step { Some(format!("{}.", field.name)) } else { None });
            &*fields.fold(place.to_owned(), |path, field| path + &field).leak()
        };
        let path = used.place.map(|place| match frame.region.places[place] {
            place if is_flat || self.arguments.is_redirected => place,
            place => *ready.owners[array].get_or_init(|| named(place)),
        });

        Owner {
            path,
            depth,
            owns,
            borrows: !(owns || used.is_whole && is_owned_grid),
            is_inline: storage.inline,
            is_standard,
            is_flat,
        }
    }
}
