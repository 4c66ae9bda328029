//! The variants of each enum that devices have been given.
//!
//! Stable Rust can neither list an enum's variants nor tell whether its `==` is derived. But a kernel only copies
//! tags, so each one on a device has come from the host as a valid value, and has been noted here on its way. That is
//! enough to try a nest's comparisons on every pair that it can meet, and to learn the sign of the discriminants.

use crate::column::Piece;
use crate::lock;
use acc_ir::Value;
use acc_link::{Comparison, InputSource, Linked, Tag};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering};

static VARIANTS: Mutex<Vec<(Tag, Vec<Value>)>> = Mutex::new(Vec::new());

/// How many variants have been noted, of all enums.
static NOTED: AtomicUsize = AtomicUsize::new(0);

/// Takes the tag of a valid value.
pub fn note(tag: Tag, value: Value) {
    let mut all = lock(&VARIANTS);
    let number = all.iter().position(|(known, _)| *known == tag).unwrap_or_else(|| {
        all.push((tag, Vec::new()));
        all.len() - 1
    });
    if !all[number].1.contains(&value) {
        all[number].1.push(value);
        NOTED.fetch_add(1, Ordering::SeqCst);
    }
}

/// Gives a function that notes the elements of each piece that it is given, which must be live values of the enum.
pub fn taker(tag: Tag) -> impl FnMut(&Piece) {
    // By their low bytes, the tags that have been noted already.
    let mut recent = [None; 256];
    move |piece| {
        for element in (0..piece.count).map(|k| piece.first.wrapping_add(k * piece.stride)) {
            // SAFETY: the piece has this element.
            let bits = unsafe {
                if tag.ty.bytes() == 1 { element.read().into() } else { Value::read(tag.ty, element).bits() as u32 }
            };
            if recent[bits as usize % 256].replace(bits) != Some(bits) {
                note(tag, Value::from_bits(tag.ty, bits.into()));
            }
        }
    }
}

/// Each variant that has been noted, in memory that is aligned for it.
fn variants(tag: Tag) -> Vec<u128> {
    let stored = |value: &Value| {
        let mut room = 0;
        // SAFETY: there is room for any primitive.
        unsafe { value.write((&raw mut room).cast()) };
        room
    };
    lock(&VARIANTS).iter().filter(|(known, _)| *known == tag).flat_map(|(_, values)| values).map(stored).collect()
}

pub fn has_zero(tag: Tag) -> bool {
    variants(tag).contains(&0)
}

pub fn is_signed(tag: Tag) -> Value {
    // SAFETY: each holds a valid value of the enum.
    Value::bool(variants(tag).iter().any(|variant| unsafe { (tag.is_negative)(std::ptr::from_ref(variant).cast()) }))
}

fn compares_tags(comparison: &Comparison) -> bool {
    let are_equal = |a: &u128, b: &u128| {
        let (a, b) = (std::ptr::from_ref(a).cast::<u8>(), std::ptr::from_ref(b).cast::<u8>());
        let (to_a, to_b) = ((&raw const a).cast::<u8>(), (&raw const b).cast::<u8>());
        let left = [a, to_a, (&raw const to_a).cast()][comparison.depths[0]];
        let right = [b, to_b, (&raw const to_b).cast()][comparison.depths[1]];
        // SAFETY: each is the address of a valid value of the enum, behind as many references as the function takes.
        unsafe { (comparison.are_equal)(left, right) }
    };
    let all = variants(comparison.tag);
    catch_unwind(AssertUnwindSafe(|| all.iter().all(|a| all.iter().all(|b| are_equal(a, b) == (a == b)))))
        .unwrap_or(false)
}

/// Remembers how many variants had been noted when a nest's comparisons last held.
#[derive(Default)]
pub struct Trial(AtomicUsize);

impl Trial {
    /// Whether the nest does with each variant so far what the plain loop does.
    #[inline]
    pub fn holds(&self, linked: &Linked, inputs: &[Value]) -> bool {
        let noted = NOTED.load(Ordering::SeqCst);
        let is_current = |(source, input): (&InputSource, &Value)| match source {
            InputSource::IsSigned(tag) => is_signed(*tag) == *input,
            _ => true,
        };
        let holds = self.0.load(Ordering::SeqCst) == noted || linked.enums.comparisons.iter().all(compares_tags);
        if holds {
            self.0.store(noted, Ordering::SeqCst);
        }
        holds && (noted == 0 || linked.inputs.iter().zip(inputs).all(is_current))
    }
}
