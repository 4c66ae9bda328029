//! Field-less enums, with no derive of acc's.

#![allow(clippy::needless_late_init)]

use crate::harness::*;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Cell {
    Dead,
    Dying,
    Alive,
}

#[acc::routine]
impl Cell {
    fn weight(self) -> u32 {
        match self {
            Self::Dead => 0,
            Self::Dying => 1,
            Self::Alive => 4,
        }
    }

    fn is_alive(&self) -> bool {
        *self == Cell::Alive
    }
}

fn cells(len: usize) -> Vec<Cell> {
    integers(len, 3).iter().map(|x| [Cell::Dead, Cell::Dying, Cell::Alive][x.rem_euclid(3) as usize]).collect()
}

#[test]
fn variants_are_matched_compared_cast_and_stored() {
    #[acc::region]
    fn step(now: &[Cell], wanted: Cell) -> (Vec<Cell>, Vec<u32>, usize) {
        let (n, mut next, mut codes) = (now.len(), vec![Cell::Dead; now.len()], vec![0; now.len()]);
        for i in 0..n {
            let around = now[(i + 1) % n] as u8 + now[(i + n - 1) % n] as u8;
            next[i] = match (now[i], around) {
                (Cell::Alive, 2 | 3) | (Cell::Dead, 4) => Cell::Alive,
                (Cell::Alive, _) => Cell::Dying,
                (other, 0) if other != wanted => wanted,
                _ => Cell::Dead,
            };
        }
        for (code, cell) in codes.iter_mut().zip(&next) {
            use Cell::*;
            let later;
            if matches!(cell, Dead | Dying) {
                later = Alive;
            } else {
                later = Dying;
            }
            *code = later.weight() + 10 * cell.is_alive() as u32;
        }
        let count = next.iter().filter(|&cell| cell == &wanted).count();
        (next, codes, count)
    }
    agree(|| SIZES.map(|len| [Cell::Dying, Cell::Alive].map(|wanted| step(&cells(len), wanted))));
}

#[test]
fn an_enum_is_a_field_a_row_and_a_table() {
    #[derive(Debug)]
    struct Site {
        state: Cell,
        age: u32,
    }
    const AFTER: [Cell; 3] = [Cell::Alive, Cell::Dead, Cell::Dying];
    #[acc::region]
    fn run(sites: &mut [Site], rows: &mut [Vec<Cell>]) {
        for site in sites.iter_mut() {
            if let Cell::Alive = site.state {
                site.age += 1;
            }
            site.state = AFTER[site.state as usize];
        }
        for i in 0..rows.len() {
            for j in 0..rows[i].len() {
                if rows[i][j] != sites[j].state {
                    rows[i][j] = Cell::Dying;
                }
            }
        }
    }
    agree(|| {
        let mut sites: Vec<_> = cells(40).into_iter().map(|state| Site { state, age: 1 }).collect();
        let mut rows = vec![cells(33), cells(40), cells(7)];
        run(&mut sites, &mut rows);
        (sites, rows)
    });
}

#[test]
fn a_cast_gives_the_discriminant_with_its_sign() {
    #[derive(Clone, Copy, Debug)]
    enum Spin {
        Down = -1,
        Up = 1,
    }
    #[derive(Clone, Copy)]
    enum Shade {
        Dark = 3,
        Light = 200,
    }
    #[derive(Clone, Copy)]
    #[repr(i32)]
    enum Wide {
        Low = -70_000,
        High = 70_000,
    }
    #[acc::region]
    fn run(spins: &[Spin], shades: &[Shade], wide: &[Wide], out: &mut [i64]) {
        for i in 0..out.len() {
            out[i] = spins[i % spins.len()] as i64 * 1000 + shades[i % 2] as i64 + wide[i / 2 % 2] as i64;
        }
    }
    // The first call meets no negative spin.
    for spins in [&[Spin::Up][..], &[Spin::Up, Spin::Down, Spin::Down]] {
        let work = || {
            let mut out = [0; 12];
            run(spins, &[Shade::Dark, Shade::Light], &[Wide::Low, Wide::High], &mut out);
            out
        };
        is_right(work);
        agree(work);
    }
}

#[test]
fn an_equality_of_the_users_own_is_obeyed() {
    #[derive(Clone, Copy)]
    enum Suit {
        Clubs,
        Hearts,
        Diamonds,
    }
    impl PartialEq for Suit {
        fn eq(&self, other: &Suit) -> bool {
            matches!(self, Suit::Clubs) == matches!(other, Suit::Clubs)
        }
    }
    #[acc::region]
    fn same(hand: &[Suit], out: &mut [bool]) {
        for i in 0..out.len() {
            out[i] = hand[i] == hand[0];
        }
    }
    let on = |hand: [Suit; 3]| {
        move || {
            let mut out = [false; 3];
            same(&hand, &mut out);
            out
        }
    };
    is_right(on([Suit::Hearts, Suit::Clubs, Suit::Hearts]));
    // A later call brings the variant that shows the difference.
    for device in named_devices() {
        assert_eq!(acc::on(device, on([Suit::Hearts, Suit::Clubs, Suit::Diamonds])), [true, false, true], "{device}");
    }
    stays_in_order("`matches!`", on([Suit::Hearts, Suit::Clubs, Suit::Diamonds]));
}

#[test]
fn other_types_of_one_byte_are_not_taken_for_enums() {
    #[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
    enum Maybe {
        Unknown,
        Known(bool),
    }
    #[derive(Clone, Copy, Debug)]
    struct Flag {
        on: bool,
    }
    #[acc::region]
    fn run(flags: &mut [Flag], all: &mut [Maybe], options: &mut [Option<bool>]) {
        for i in 0..flags.len() {
            flags[i].on = all[i] == Maybe::Unknown;
        }
        for i in 0..flags.len() {
            if let Maybe::Known(truth) = all[i] {
                flags[i].on = truth;
            }
        }
        for i in 0..flags.len() {
            all[i] = if all[i] < Maybe::Known(true) { Maybe::Known(flags[i].on) } else { Maybe::Unknown };
        }
        for i in 0..flags.len() {
            options[i] = if options[i].is_some() { None } else { Some(flags[i].on) };
        }
    }
    is_right(|| {
        let (mut flags, mut options) = ([Flag { on: false }; 3], [None, Some(true), None]);
        let mut all = [Maybe::Unknown, Maybe::Known(false), Maybe::Known(true)];
        run(&mut flags, &mut all, &mut options);
        (flags, all, options)
    });
}

#[test]
fn a_variant_with_data_is_named_as_the_reason() {
    enum Shape {
        Disc(f64),
        Point,
    }
    #[acc::region]
    fn areas(shapes: &[Shape], out: &mut [f64]) {
        for i in 0..out.len() {
            out[i] = match shapes[i] {
                Shape::Disc(radius) => radius * radius,
                Shape::Point => 0.0,
            };
        }
    }
    stays_in_order("`Shape::Disc`, a variant with data", || {
        let mut out = [0.0; 2];
        areas(&[Shape::Point, Shape::Disc(3.0)], &mut out);
        out
    });
}

#[test]
fn variants_are_collected() {
    #[derive(Clone, Copy, Debug, PartialEq)]
    enum Spin {
        Down = -1,
        Up = 1,
    }
    #[acc::region]
    fn cells(x: &[i64]) -> Vec<Cell> {
        x.iter().map(|&x| if x > 0 { Cell::Alive } else { Cell::Dead }).collect()
    }
    #[acc::region]
    fn spins(x: &[i64]) -> Vec<Spin> {
        x.iter().map(|&x| if x > 0 { Spin::Up } else { Spin::Down }).collect()
    }
    agree(|| cells(&integers(40, 1)));
    stays_in_order("numbered zero", || spins(&integers(40, 1)));
}
