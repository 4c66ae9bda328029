//! Expressions whose bits the contract fixes: no transcendentals, and no sign of a zero that `min` or `max` chose.

use super::Generator;
use super::data::{Element, Number, any_number, is_float};
use super::loops::Loop;

/// What an expression may read.
#[derive(Clone, Default)]
pub struct Scope {
    pub loops: Vec<Loop>,
    pub arrays: Vec<usize>,
    pub values: Vec<(String, Number)>,
}

pub const ROUTINES: &str = "\
#[acc::routine]
fn larger<T: PartialOrd>(x: T, y: T) -> T {
if x > y { x } else { y }
}

#[acc::routine]
fn ramp(x: f64, top: f64) -> f64 {
if x < 0.0 {
return 0.0;
}
if x > top { top } else { x * 0.5 }
}
";

impl Generator {
    /// It binds as tightly as a name, and its type needs no inference.
    pub(super) fn expr(&self, scope: &Scope, number: Number, depth: usize) -> String {
        if depth == 0 || self.dice.percent(15) {
            return self.leaf(scope, number);
        }
        let operand = || self.expr(scope, number, depth - 1);
        let (x, y) = (operand(), operand());
        match self.dice.below(16) {
            0 => format!("(if {} {{ {x} }} else {{ {y} }})", self.condition(scope)),
            1 => format!("larger({x}, {y})"),
            2 => format!("(ramp({x} as f64, 50.0) as {number})"),
            3 => format!("({} as {number})", self.expr(scope, any_number(&self.dice), depth - 1)),
            4 => format!("(match {} {{ 0 | 1 => {x}, 2..=40 => {y}, _ => 3{number} }})", self.leaf(scope, "u8")),
            _ if is_float(number) => match self.dice.below(12) {
                0..7 => format!("({x} {} {y})", self.dice.pick(&["+", "+", "-", "-", "*", "/", "%"])),
                7 => format!("({x} * 0.3)"),
                8 => format!("({x}.{}({y}) + 0.0)", self.dice.pick(&["min", "max"])),
                9 => format!("{x}.mul_add(0.7, {y})"),
                _ => format!("{x}.{}()", self.dice.pick(&["abs", "abs().sqrt", "sqrt", "floor", "round", "fract"])),
            },
            _ => match self.dice.below(24) {
                0..8 => format!("{x}.wrapping_{}({y})", self.dice.pick(&["add", "add", "sub", "mul"])),
                8..11 => format!("{x}.saturating_{}({y})", self.dice.pick(&["add", "sub", "mul"])),
                11..14 => format!("({x} {} {y})", self.dice.pick(&["^", "&", "|"])),
                14..17 => format!("({x} {} 3)", self.dice.pick(&["/", "%", ">>", "<<"])),
                17..19 => format!("{x}.{}({y})", self.dice.pick(&["min", "max"])),
                19..21 => format!("{x}.{}(5)", self.dice.pick(&["rem_euclid", "div_euclid", "rotate_left"])),
                21..23 => format!("({x} / 2 + {y} / 2)"),
                // These may overflow, or divide by zero.
                _ => format!("({x} {} {y})", self.dice.pick(&["+", "+", "-", "*", "/"])),
            },
        }
    }

    /// As `expr`, for a `Complex<f64>`.
    pub(super) fn complex(&self, scope: &Scope, depth: usize) -> String {
        let real = || self.expr(scope, "f64", 1);
        if depth == 0 {
            let array = &self.arrays[self.dice.pick(&scope.arrays)];
            return match array.element {
                Element::Complex => array.at(&self.coordinates(&scope.loops, 40)),
                _ => format!("Complex::new({}, {})", real(), real()),
            };
        }
        let (z, operator) = (self.complex(scope, depth - 1), self.dice.pick(&["+", "-", "*", "/"]));
        match self.dice.below(8) {
            0 => format!("{z}.conj()"),
            1 => format!("({z} {operator} {})", real()),
            2 => format!("({} {operator} {z})", real()),
            3 => format!("{z}.scale({}.norm_sqr())", self.complex(scope, 0)),
            _ => format!("({z} {operator} {})", self.complex(scope, depth - 1)),
        }
    }

    pub(super) fn condition(&self, scope: &Scope) -> String {
        let number = any_number(&self.dice);
        let comparison = self.dice.pick(&["<", "<=", ">", ">=", "!="]);
        let test = format!("{} {comparison} {}", self.leaf(scope, number), self.leaf(scope, number));
        match self.dice.below(6) {
            0 if !scope.loops.is_empty() => format!("{} % 2 == 0", self.dice.pick(&scope.loops).variable()),
            1 => format!("({test} {} {})", self.dice.pick(&["&&", "||"]), self.condition(scope)),
            _ => test,
        }
    }

    fn leaf(&self, scope: &Scope, number: Number) -> String {
        let (value, found) = match self.dice.below(10) {
            0..6 if !scope.arrays.is_empty() => self.place(self.dice.pick(&scope.arrays), &scope.loops, 40),
            6 if !scope.loops.is_empty() => (self.dice.pick(&scope.loops).variable().into(), "usize"),
            0..9 if !scope.values.is_empty() => self.dice.pick(&scope.values),
            _ => (format!("{}{number}", self.dice.below(60)), number),
        };
        if found == number { value } else { format!("({value} as {number})") }
    }

    /// A number in an array. `stray` is as for `coordinates`.
    pub(super) fn place(&self, array: usize, loops: &[Loop], stray: usize) -> (String, Number) {
        let array = &self.arrays[array];
        let (part, number) = self.dice.pick(&array.element.parts());
        (array.at(&self.coordinates(loops, stray)) + part, number)
    }
}
