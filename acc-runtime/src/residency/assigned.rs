//! Statements that give a `Vec` all new values, so that its old ones need not come home.

use super::{Heir, Owner, Path, Settle};
use crate::calls::types;
use crate::capture::Capture;
use crate::frame::{EVERYTHING, Frame};
use acc_link::{Fact, Shape, Type};

impl Frame {
    /// `target = source` is about to run. If those are the types of `Vec`s, the arrays just change owners.
    /// `holder` is the type of a place that the statement may dereference, perhaps by a user's `DerefMut`.
    pub fn before_move(&self, types: [&str; 2], holder: &str, [target, source]: [Path; 2], is_variable: bool) -> bool {
        let is_vec = types.iter().all(|name| types::is_vec_of_numbers(name))
            && types::is_vec(types::pointee(holder))
            && self.is_on_gpu();
        if is_vec {
            self.with_held(|held| held.swap(self.depth.get(), true, [target, source]));
            self.give_up(source);
            self.with_resident(|resident| {
                let moved = resident.entries.iter_mut().map(|entry| &mut entry.owner);
                for owner in moved.filter(|it| it.depth == self.depth.get() && it.path == Some(target)) {
                    (owner.owns, owner.borrows) = (is_variable, !is_variable);
                }
            });
        }
        is_vec
    }

    /// As `before_clone`, for `target.clone_from(source)` on these types.
    pub fn before_clone_from(&self, types: [&str; 2], [target, source]: [Path; 2]) -> Option<usize> {
        let is_vec = |name: &&str| types::is_vec_of_numbers(name.trim_start_matches("&mut ").trim_start_matches('&'));
        let original = types.iter().all(is_vec).then(|| self.before_clone(source))??;
        self.give_up(target);
        Some(original)
    }

    /// That call has ended.
    ///
    /// # Safety
    /// The source is what `before_clone_from` gave. The capture is the target, which has a guard, and the fact is that
    /// of its type.
    pub unsafe fn cloned_into(&self, source: usize, heir: Heir, is_variable: bool, container: Fact, capture: Capture) {
        let Fact::Type(Type { shape: Shape::Sequence(sequence), .. }) = container else {
            unreachable!("it is a `Vec`")
        };
        let owns = is_variable && sequence.storage.owned;
        let owner = Owner { owns, borrows: !owns, ..self.owner_for(heir) };
        // SAFETY: the caller vouches for the capture.
        self.clone_entry(source, owner, heir.name, Some(unsafe { (sequence.elements)(capture.address) }));
    }

    /// The values of the `Vec` in this place are dead.
    pub(crate) fn give_up(&self, place: Path) {
        self.settle(|owner| owner.path == Some(place), Settle::Discard(EVERYTHING));
        self.settle(|owner| owner.is_in(&[place]), Settle::Release);
    }
}

/// The type of what this function takes, if it is the standard library's `mem::take`.
pub fn taken_by(function: &str) -> &str {
    function.strip_prefix("core::mem::take<").and_then(|rest| rest.strip_suffix('>')).unwrap_or_default()
}
