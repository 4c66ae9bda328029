//! Whether `Σ coefficient * x = target` has a solution in integers within bounds.

use crate::limits::spend;
use crate::ranges::Interval;

/// How many values the search may try. An index with well separated strides needs one or two for each.
const BUDGET: u32 = 4096;

/// `None` if the search ran out of budget, or of bits.
pub fn is_solvable(terms: &[(i128, Interval)], mut target: i128) -> Option<bool> {
    if terms.iter().any(|(_, range)| range.is_empty()) {
        return Some(false);
    }
    spend(terms.len()).then_some(())?;
    let mut shifted = Vec::with_capacity(terms.len());
    for &(coefficient, Interval { lo, hi }) in terms {
        target = target.checked_sub(coefficient.checked_mul(if coefficient < 0 { hi } else { lo })?)?;
        if coefficient != 0 && lo < hi {
            shifted.push((coefficient.checked_abs()?, hi.checked_sub(lo)?));
        }
    }
    shifted.sort_unstable();
    let mut terms = Vec::<Term>::with_capacity(shifted.len());
    for (coefficient, span) in shifted {
        match terms.last_mut() {
            // Together the two take every multiple of the smaller coefficient in their range.
            Some(last) if coefficient % last.coefficient == 0 && coefficient / last.coefficient - 1 <= last.span => {
                last.span = last.span.checked_add(span.checked_mul(coefficient / last.coefficient)?)?;
            }
            Some(last) => {
                let reach = last.reach.checked_add(last.coefficient.checked_mul(last.span)?)?;
                let divisor = gcd(last.divisor, last.coefficient);
                terms.push(Term { coefficient, span, reach, divisor });
            }
            None => terms.push(Term { coefficient, span, reach: 0, divisor: 0 }),
        }
    }
    search(&terms, target, &mut { BUDGET })
}

/// `coefficient * x` for `x` in `0..=span`.
struct Term {
    coefficient: i128,
    span: i128,
    /// The greatest sum of the smaller terms.
    reach: i128,
    /// What divides every sum of the smaller terms.
    divisor: i128,
}

/// Tries just those values of the largest term that leave the others a sum of the right size and residue.
fn search(terms: &[Term], target: i128, budget: &mut u32) -> Option<bool> {
    let Some((&Term { coefficient, span, reach, divisor }, smaller)) = terms.split_last() else {
        return Some(target == 0);
    };
    let common = gcd(coefficient, divisor);
    if target < 0 || target % common != 0 {
        return Some(false);
    }
    let (least, most) = ((-(reach - target).div_euclid(coefficient)).max(0), (target / coefficient).min(span));
    let step = (divisor / common).max(1);
    let residue = (target / common % step).checked_mul(inverse(coefficient / common, step))?;
    let mut x = least.checked_add(residue.checked_sub(least)?.rem_euclid(step))?;
    while x <= most {
        *budget = budget.checked_sub(1).filter(|_| spend(1))?;
        if search(smaller, target - coefficient * x, budget)? {
            return Some(true);
        }
        x = x.checked_add(step)?;
    }
    Some(false)
}

/// Of two numbers that are not negative.
pub fn gcd(a: i128, b: i128) -> i128 {
    if b == 0 { a } else { gcd(b, a % b) }
}

/// The inverse of `a` modulo `modulus`, to which it is coprime.
fn inverse(a: i128, modulus: i128) -> i128 {
    let (mut previous, mut current) = ((modulus, 0), (a % modulus, 1));
    while current.0 != 0 {
        let quotient = previous.0 / current.0;
        (previous, current) = (current, (previous.0 - quotient * current.0, previous.1 - quotient * current.1));
    }
    i128::rem_euclid(previous.1, modulus)
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};
    use std::collections::BTreeSet;

    proptest! {
        #![proptest_config(Config { cases: 2000, rng_seed: RngSeed::Fixed(1), ..Config::default() })]

        #[test]
        fn the_search_agrees_with_enumeration(
            terms in prop::collection::vec((-40..40i128, -5..5i128, -1..6i128), 0..5),
            target in -120..120i128,
        ) {
            let terms: Vec<_> = terms.into_iter().map(|(c, lo, span)| (c, Interval { lo, hi: lo + span })).collect();
            let sums = terms.iter().fold(BTreeSet::from([0]), |sums, &(c, range)| {
                sums.iter().flat_map(|sum| (range.lo..=range.hi).map(move |x| sum + c * x)).collect()
            });
            prop_assert_eq!(is_solvable(&terms, target), Some(sums.contains(&target)));
        }
    }

    #[test]
    fn large_coprime_strides_are_decided_within_the_budget() {
        let (n, within) = (1 << 40, |hi| Interval { lo: 1, hi });
        assert_eq!(is_solvable(&[(n + 1, within(n - 1)), (-n, within(n))], 0), Some(false));
        assert_eq!(is_solvable(&[(n + 1, within(n)), (-n, within(n + 1))], 0), Some(true));
    }

    #[test]
    fn numbers_too_large_to_handle_leave_the_question_open() {
        assert_eq!(is_solvable(&[(1 << 100, Interval { lo: -1 << 60, hi: 1 << 60 })], 0), None);
    }
}
