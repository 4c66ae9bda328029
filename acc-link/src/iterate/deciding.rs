//! A chain that is a whole nest, and that one item decides.
//!
//! A device cannot give the host an item, which may hold references. So the nest finds the step that gives it.

use super::Iter;
use crate::control::Destination;
use crate::emit::{Linker, Linking, boolean, not};
use crate::symbolic::Sym;
use crate::{InputSource, Linked};
use acc_analysis::Obstacle;
use acc_ir::syntax::Operator;
use acc_ir::{Carried, LoopClauses, Pos, Stmt};

pub const PICKS: &[&str] = &["position", "find", "find_map", "min_by", "max_by", "min_by_key", "max_by_key"];

/// The name of the capture that gets the step.
pub const STEP: &str = "the position";

impl Linked {
    pub fn finds_a_step(&self) -> bool {
        self.nest.carried.iter().any(|carried| self.nest.vars[carried.var.0].name == STEP)
    }
}

/// The host runs the step again, so it may have no effects.
pub fn check_effects(linked: &Linked) -> Result<(), Obstacle> {
    let assigned = linked.nest.carried.iter().filter(|carried| linked.inputs[carried.start.0] != InputSource::Zero);
    if linked.finds_a_step() && (assigned.count() > 1 || acc_ir::stores(&linked.nest.body, |_| true)) {
        let (what, fix) =
            ("a search that changes an outer variable or an array".into(), "do that in a loop of its own".into());
        return Err(Obstacle::Unsupported { what, fix, at: linked.nest.at });
    }
    Ok(())
}

impl Linker<'_> {
    /// `any` or `all`, whose total becomes `wanted` at the first item whose test gives that.
    pub(super) fn decide(&mut self, at: Pos, wanted: bool, iter: &Iter, test: &Sym, total: &Sym) -> Linking<Sym> {
        self.leavable(Destination::AfterSearch, |linker| {
            linker.each(at, iter, &|linker, item| {
                let passes = linker.call(at, test.clone(), iter.arguments(item))?;
                let passes = linker.scalar(at, passes)?;
                linker.when(at, if wanted { passes } else { not(passes) }, &|linker| {
                    linker.stop(at, total, boolean(wanted).into())
                })
            })
        })
    }

    fn stop(&mut self, at: Pos, total: &Sym, value: Sym) -> Linking<Sym> {
        self.assign(at, total, value)?;
        self.jump(at, Destination::AfterSearch, Sym::UNIT)
    }

    pub(super) fn find_step(
        &mut self,
        at: Pos,
        name: &str,
        iter: &Iter,
        arguments: &[Sym],
        step: &Sym,
    ) -> Linking<Sym> {
        let ([function], inner) = (arguments, Box::new(iter.clone())) else { return self.unknown_call(at, name) };
        let hits = match name {
            "position" => {
                self.random_access_count(at, name, iter)?;
                Iter::Map(inner, function.clone())
            }
            "find" => Iter::Filter(inner, function.clone()),
            "find_map" => Iter::Flatten(Box::new(Iter::Map(inner, function.clone()))),
            _ => return self.best_step(at, name, iter, function, step),
        };
        self.leavable(Destination::AfterSearch, |linker| {
            linker.steps(at, "i", &hits, LoopClauses::default(), &|linker, k| {
                linker.step(at, &hits, k.clone(), &|linker, item| {
                    let is_hit = if name == "position" { linker.scalar(at, item)? } else { boolean(true) };
                    linker.when(at, is_hit, &|linker| linker.stop(at, step, k.clone().into()))
                })
            })
        })
    }

    fn best_step(&mut self, at: Pos, name: &str, iter: &Iter, function: &Sym, step: &Sym) -> Linking<Sym> {
        let (is_max, by_key) = (name.starts_with("max"), name.ends_with("key"));
        let rivals = if by_key { &Iter::Keyed(Box::new(iter.clone()), function.clone()) } else { iter };
        let rival = |item: Sym| match item {
            Sym::Aggregate(mut key_and_item) if by_key => key_and_item.remove(0),
            item => item,
        };
        let (declarations, room) = self.nested(|linker| {
            let Some(sample) = linker.sample(at, rivals)? else { return Ok(None) };
            Ok(Some((linker.room_like(at, rival(sample))?, linker.variable("found", boolean(false)))))
        })?;
        let Some(((room, best), found)) = room else { return Ok(Sym::UNIT) };
        for declaration in declarations {
            let Stmt::Let(var, zero) = declaration else { unreachable!("room is made of variables") };
            let start = self.nest.add_input("zero", zero.ty);
            self.inputs.push(InputSource::Zero);
            self.nest.carried.push(Carried { var, start, live_after: false });
        }
        self.steps(at, "i", rivals, LoopClauses::default(), &|linker, k| {
            linker.step(at, rivals, k.clone(), &|linker, item| {
                let item =
                    linker.copied_through(at, rival(item), true)?.map_through(&mut |expr| linker.hold("item", expr));
                // What a comparison checks of the best is then known of each item, the first too.
                if !by_key {
                    linker.call(at, function.clone(), vec![item.clone().reference(); 2])?;
                }
                // Of equal items, `min` gives the first and `max` the last.
                let wins = |linker: &mut Self| match by_key {
                    true => linker.compared(
                        at,
                        if is_max { Operator::Le } else { Operator::Gt },
                        best.clone(),
                        item.clone(),
                    ),
                    false => {
                        let ordering = linker.call(
                            at,
                            function.clone(),
                            vec![best.clone().reference(), item.clone().reference()],
                        )?;
                        linker
                            .is_greater(at, ordering)
                            .map(|is_greater| if is_max { not(is_greater) } else { is_greater })
                    }
                };
                let wins = linker
                    .branch(at, found.clone(), &|linker| wins(linker).map(Sym::from), &|_| Ok(boolean(true).into()))?;
                linker.when(at, linker.scalar(at, wins)?, &|linker| {
                    linker.keep(at, &room, item.clone())?;
                    linker.assign(at, &found.clone().into(), boolean(true).into())?;
                    linker.assign(at, step, k.clone().into())
                })
            })
        })
    }
}
