//! The scratch buffer on which blocks post their effects for later ones.
//!
//! It is a tree with 32 children to a node. A block posts its own leaf, and the last block under a node posts that node.
//! What lies before a block is its elder siblings on each level, so the order in which floats are added depends on the
//! grid alone, and no block waits for a chain of others that is longer than the tree is high.
//!
//! Each word holds 32 bits of a value and a bit that says that it has been posted, so no fence is needed.

use super::block::across_warp;
use super::effect::{Effect, Scanned};
use crate::build::{Arithmetic, Declarations, all, coordinate, thread, when};
use crate::pass::Draft;
use acc_analysis::Plan;
use acc_ir::{ArrayId, Bank, Buffer, Coordinate, Expr, Kernel, Nest, Op, Stmt, ThreadStmt, Ty, Update, VarId};

const POSTED: u64 = 1 << 32;
const CONTINUES: u64 = 1 << 33;
const DIGIT: u32 = Kernel::WARP.ilog2();

/// So that most sizes share one kernel.
const FEWEST_LEVELS: u32 = 3;

/// The words before the first node. The first counts the tickets, and the others keep the nodes aligned.
const HEADER: u32 = 16;

pub struct Board {
    array: ArrayId,
    scans: Vec<Scanned>,
    levels: u32,
}

fn words(ty: Ty) -> u32 {
    ty.bits().div_ceil(32)
}

fn words_of_node(scans: &[Scanned]) -> u32 {
    scans.iter().map(|scan| words(scan.ty)).sum()
}

impl Board {
    pub fn levels(blocks: u32) -> u32 {
        (u32::BITS - (blocks - 1).leading_zeros()).div_ceil(DIGIT).max(FEWEST_LEVELS)
    }

    pub fn bytes(nest: &Nest, plan: &Plan, levels: u32, blocks: u32) -> usize {
        let nodes: usize = (0..levels).map(|level| (blocks >> (DIGIT * level)) as usize).sum();
        (HEADER as usize + nodes * words_of_node(&Scanned::all(nest, plan)) as usize) * Ty::U64.bytes()
    }

    fn buffer() -> Buffer {
        Buffer { name: "board".into(), ty: Ty::U64, written: true }
    }

    /// The kernel that wipes the board. Its one input is the number of words, and it needs a thread for each.
    pub fn wipe(main: &str) -> Kernel {
        let mut kernel = Kernel { name: format!("{main}_wipe"), block: [256, 1, 1], ..Kernel::default() };
        kernel.buffers.push(Board::buffer());
        kernel.inputs.push(acc_ir::Variable { name: "words".into(), ty: Ty::USIZE });
        let first = coordinate(Coordinate::Block, 0).cast(Ty::USIZE).with(Op::Mul, kernel.block[0]);
        let (index, site) = (first.plus(thread().cast(Ty::USIZE)), kernel.add_site("board".into()));
        let is_inside = index.clone().below(Expr::input(acc_ir::InputId(0), Ty::USIZE));
        kernel
            .body
            .push(when(is_inside, vec![Stmt::Store { array: ArrayId(0), index, value: Expr::int(Ty::U64, 0), site }]));
        kernel
    }

    /// Makes it the kernel's last buffer.
    pub fn declare(draft: &mut Draft) -> Board {
        draft.kernel.buffers.push(Board::buffer());
        let levels = draft.schedule.look_back.expect("a schedule for scans looks back").levels;
        Board { array: ArrayId(draft.kernel.buffers.len() - 1), scans: Scanned::all(draft.nest, draft.plan), levels }
    }

    pub fn draw_ticket(kernel: &Kernel, into: VarId) -> Stmt {
        let (bank, index) = (Bank::Global(ArrayId(kernel.buffers.len() - 1)), Expr::int(Ty::USIZE, 0));
        let (update, value) = (Update::Combine(Op::Add), Expr::int(Ty::U64, 1));
        Stmt::Thread(ThreadStmt::Atomic { update, bank, index, value, old: Some(into) })
    }

    /// For a block's first warp: posts the effects that its first thread has, and gives those of all earlier blocks.
    pub fn exchange(&self, draft: &mut Draft, body: &mut Vec<Stmt>, mut own: Vec<Effect>) -> Vec<Effect> {
        let block = coordinate(Coordinate::Block, 0);
        let node = |level: u32| block.clone().with(Op::Shr, DIGIT * level);
        let first_word = words_of_node(&self.scans[..self.scans.partition_point(|it| it.stage < own[0].scan.stage)]);
        let place = |level: u32, node: Expr| {
            let below =
                (0..level).map(|it| coordinate(Coordinate::Blocks, 0).with(Op::Shr, DIGIT * it).cast(Ty::USIZE));
            below
                .fold(node.cast(Ty::USIZE), Expr::plus)
                .with(Op::Mul, words_of_node(&self.scans))
                .offset(HEADER + first_word)
        };
        let is_first = thread().with(Op::Eq, 0);
        body.push(when(is_first.clone(), self.post(&place(0, block.clone()), &own)));

        // Each thread reads one elder sibling on each level. The first tries all go out together.
        let nothing: Vec<Effect> = own.iter().map(|effect| effect.scan.nothing()).collect();
        let mut reads = vec![];
        for level in 0..self.levels {
            let has_sibling = thread().below(node(level).with(Op::Rem, Kernel::WARP));
            let sibling = node(level).with(Op::And, -i64::from(Kernel::WARP)).plus(thread());
            let index = draft.kernel.bind(body, "sibling", place(level, sibling));
            let words: Vec<VarId> =
                nothing.iter().flat_map(encode).map(|it| draft.kernel.declare(body, "word", it)).collect();
            let load = |(k, &into): (u32, &VarId)| {
                Stmt::Thread(ThreadStmt::AtomicLoad {
                    into,
                    array: self.array,
                    index: index.clone().offset(k),
                    acquire: false,
                })
            };
            let loads: Vec<Stmt> = (0..).zip(&words).map(load).collect();
            body.push(when(has_sibling, loads.clone()));
            reads.push((words, loads));
        }
        let mut before = nothing;
        for (level, (words, loads)) in (1..).zip(reads) {
            let (done, kernel) = (draft.add_label(), &mut draft.kernel);
            let are_posted = all(words.iter().map(|&word| kernel.read(word).with(Op::And, POSTED).with(Op::Ne, 0)));
            body.push(Stmt::Block(
                done,
                vec![Stmt::Loop([vec![when(are_posted, vec![Stmt::Exit(done)])], loads].concat())],
            ));
            let mut words = words.iter().map(|&word| Expr::var(word, Ty::U64));
            for (own, before) in own.iter_mut().zip(&mut before) {
                let sibling = decode(own, &mut words).bind(kernel, body);
                let (_, elders) = across_warp(kernel, body, sibling, Kernel::WARP);
                (*own, *before) = (elders.then(own).bind(kernel, body), elders.then(before).bind(kernel, body));
            }
            if level < self.levels {
                let is_last = block.clone().offset(1).with(Op::Rem, 1u32 << (DIGIT * level)).with(Op::Eq, 0);
                body.push(when(all([is_first.clone(), is_last]), self.post(&place(level, node(level)), &own)));
            }
        }
        before
    }

    fn post(&self, index: &Expr, effects: &[Effect]) -> Vec<Stmt> {
        let store = |(k, value): (u32, Expr)| {
            Stmt::Thread(ThreadStmt::AtomicStore {
                array: self.array,
                index: index.clone().offset(k),
                value,
                release: false,
            })
        };
        (0..).zip(effects.iter().flat_map(encode)).map(store).collect()
    }
}

/// The unsigned type whose bits stand for a value's.
fn carrier(ty: Ty) -> Ty {
    match ty {
        Ty::Bool | Ty::F32 => Ty::U32,
        Ty::F64 => Ty::U64,
        _ => ty.unsigned(),
    }
}

fn encode(effect: &Effect) -> Vec<Expr> {
    let (value, ty) = (effect.value.clone(), effect.scan.ty);
    let bits = if ty.is_float() { value.unary(Op::Bitcast(carrier(ty))) } else { value.cast(carrier(ty)) };
    let tag = Expr::int(Ty::U64, POSTED.into());
    let tag = effect.continues.clone().map_or(tag.clone(), |it| it.select(tag.clone().with(Op::Or, CONTINUES), tag));
    let word =
        |k: u32| if k == 0 { bits.clone() } else { bits.clone().binary(Op::Shr, Expr::int(Ty::U32, (32 * k).into())) };
    (0..words(ty)).map(|k| word(k).cast(Ty::U32).cast(Ty::U64).binary(Op::Or, tag.clone())).collect()
}

fn decode(like: &Effect, source: &mut impl Iterator<Item = Expr>) -> Effect {
    let (ty, source) = (like.scan.ty, Vec::from_iter(source.take(words(like.scan.ty) as usize)));
    let piece = |k: usize| source[k].clone().cast(Ty::U32).cast(carrier(ty));
    let shifted = |k: usize| piece(k).binary(Op::Shl, Expr::int(Ty::U32, 32 * k as i128));
    let bits = (1..source.len()).fold(piece(0), |bits, k| bits.binary(Op::Or, shifted(k)));
    let value = match ty {
        Ty::Bool => bits.with(Op::Ne, 0),
        _ if ty.is_float() => bits.unary(Op::Bitcast(ty)),
        _ => bits.cast(ty),
    };
    let continues = like.continues.as_ref().map(|_| source[0].clone().with(Op::And, CONTINUES).with(Op::Ne, 0));
    Effect { scan: like.scan, value, continues }
}
