//! Small imperfect nests, whose indices lie close together.

use crate::build::*;
use crate::machine::checked_recipe;
use acc_ir::{Check, LoopClauses, Op, Ty};
use proptest::prelude::Rng;
use proptest::test_runner::{RngAlgorithm, TestRng};
use std::cell::RefCell;
use std::collections::HashMap;

const ROW: i64 = 16;

struct Writer {
    random: RefCell<TestRng>,
    arrays: [Slice; 3],
    n: E,
}

#[derive(Clone)]
struct Scope {
    counters: Vec<E>,
    values: Vec<E>,
    mutable: Vec<E>,
}

impl Writer {
    fn below(&self, count: usize) -> usize {
        self.random.borrow_mut().next_u32() as usize % count
    }

    fn pick<T: Copy>(&self, items: &[T]) -> T {
        items[self.below(items.len())]
    }

    fn counted(&self, scope: &Scope, body: impl FnOnce(Scope)) {
        let (one, outer) = (E::from(1), scope.counters.last().copied().unwrap_or(2.into()));
        let n = self.n;
        let bounds =
            self.pick(&[[one, n], [one, n], [one, n], [one, n], [outer + 1, n], [one, outer], [outer, outer + 2]]);
        each_with(LoopClauses::default(), self.below(6) == 0, "i", bounds, |i| {
            body(Scope { counters: [&scope.counters[..], &[i]].concat(), ..scope.clone() })
        });
    }

    fn statements(&self, mut scope: Scope) {
        let is_deep = scope.counters.len() == 3;
        if !is_deep && self.below(3) == 0 {
            return self.counted(&scope, |inner| self.statements(inner));
        }
        for _ in 0..=self.below(3) {
            match self.below(if is_deep { 11 } else { 16 }) {
                0..=4 => self.pick(&self.arrays[..2]).set(self.index(&scope), self.value(&scope)),
                5 => scope.values.push(local(self.value(&scope))),
                6 => {
                    scope.mutable.push(local(self.value(&scope)));
                    scope.values.extend(scope.mutable.last());
                }
                7 => {
                    let (target, value) = (self.pick(&scope.mutable), self.value(&scope));
                    target.set(self.pick(&[target + value, value]));
                }
                8 => {
                    let (array, index) = (self.pick(&self.arrays[..2]), self.index(&scope));
                    array.set(index, array.at(index) + self.arrays[2].at(self.index(&scope)));
                }
                9 if self.below(4) == 0 => check(Check::Panic, self.value(&scope).with(Op::Ne, 13)),
                9 => when(self.condition(&scope), || self.statements(scope.clone())),
                10 => block(|next| {
                    when(self.condition(&scope), || exit(next));
                    self.statements(scope.clone());
                }),
                11 => self.through_scratch(&scope),
                _ => self.counted(&scope, |inner| self.statements(inner)),
            }
        }
    }

    fn through_scratch(&self, scope: &Scope) {
        let ([a, b, c], row) = (self.arrays, scope.counters[scope.counters.len() - 1] * ROW);
        if self.below(2) == 0 {
            b.set(0, c.at(row));
        }
        self.counted(scope, |inner| {
            let j = inner.counters[inner.counters.len() - 1];
            b.set(j, a.at(row + j) + self.pick(&[c, c, b]).at(j + self.pick(&[-1, -1, 0, 1])));
        });
        each("j", 1, self.n, |j| a.set(row + j, b.at(j + self.pick(&[0, 0, 0, -1, 1]))));
    }

    fn condition(&self, scope: &Scope) -> E {
        let (a, b) = (self.pick(&scope.counters), self.pick(&scope.counters));
        match self.below(4) {
            0 => ((a + b) % 2).with(Op::Eq, self.pick(&[0, 1])),
            1 => self.value(scope).with(Op::Gt, 6),
            _ => a.with(self.pick(&[Op::Lt, Op::Ne, Op::Eq, Op::Ge]), b),
        }
    }

    fn index(&self, scope: &Scope) -> E {
        let near = |counter: E| counter + self.pick(&[0, 0, 0, 0, 1, -1]);
        let (any, count) = (|| near(self.pick(&scope.counters)), scope.counters.len());
        match self.below(16) {
            0 => 3.into(),
            1 => self.pick(&self.arrays[1..]).at(any()) % 40,
            2 | 3 => any(),
            4..=7 => any() * ROW + any(),
            _ => near(scope.counters[count.saturating_sub(2)]) * ROW + near(scope.counters[count - 1]),
        }
    }

    fn value(&self, scope: &Scope) -> E {
        let term = || {
            if self.below(5) == 0 { self.pick(&scope.values) } else { self.pick(&self.arrays).at(self.index(scope)) }
        };
        term() * 3 + term()
    }
}

#[test]
fn a_recipe_does_what_its_nest_does() {
    let seeds = std::env::var("SEEDS").map_or(200, |count| count.parse().unwrap());
    let mut seen = HashMap::<String, u64>::new();
    for seed in 0..seeds as u64 {
        let random = TestRng::from_seed(RngAlgorithm::ChaCha, &seed.to_le_bytes().repeat(4)).into();
        let nest = nest(|| {
            let writer = Writer { random, arrays: arrays(["a", "b", "c"]), n: inputs(["n"])[0] };
            let outer = carried("s", Ty::I64, writer.below(2) == 0);
            let values = vec![writer.pick(&[writer.n, writer.n, outer])];
            writer.counted(&Scope { counters: vec![], values, mutable: vec![outer] }, |scope| writer.statements(scope));
        });
        let inputs = values(&nest, &[300, 300, 300, [6, 5, 6, 2][seed as usize % 4], 2]);
        let recipe =
            std::panic::catch_unwind(|| checked_recipe(&nest, &inputs)).unwrap_or_else(|_| panic!("seed {seed}"));
        for (_, rewrite) in recipe.into_iter().flat_map(|recipe| recipe.rewrites) {
            *seen.entry(format!("{rewrite:?}").chars().take_while(|c| c.is_alphabetic()).collect()).or_default() += 1;
        }
    }
    for kind in ["Split", "Privatised", "Distributed", "Promoted", "Driven", "Wavefront", "Interchanged", "Parallel"] {
        assert!(seen.contains_key(kind), "{seen:?}");
    }
    println!("{seen:?}");
}
