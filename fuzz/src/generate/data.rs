//! A program's arrays. All have one shape, and each spells an element in its own way.

use crate::dice::Dice;

pub const EXTENTS: [&str; 3] = ["n", "m", "l"];

/// The name of a primitive type.
pub type Number = &'static str;

pub fn any_number(dice: &Dice) -> Number {
    dice.pick(&["f64", "f64", "f64", "f32", "f32", "i64", "i32", "i32", "u32", "u64", "usize", "i16", "u8"])
}

pub fn is_float(number: Number) -> bool {
    number.starts_with('f')
}

#[derive(Clone, Copy, PartialEq)]
pub enum Element {
    Number(Number),
    Struct(Number, Number),
    Tuple(Number, Number),
    Pair(Number),
    Complex,
}

impl Element {
    pub fn random(dice: &Dice) -> Self {
        let (x, y) = (any_number(dice), any_number(dice));
        match dice.below(14) {
            0..8 => Self::Number(x),
            8..10 => Self::Struct(x, y),
            10 => Self::Tuple(x, y),
            11 => Self::Pair(x),
            _ => Self::Complex,
        }
    }

    /// What follows an element to name each number in it.
    pub fn parts(self) -> Vec<(&'static str, Number)> {
        match self {
            Self::Number(x) => vec![("", x)],
            Self::Struct(x, y) => vec![(".x", x), (".y", y)],
            Self::Tuple(x, y) => vec![(".0", x), (".1", y)],
            Self::Pair(x) => vec![("[0]", x), ("[1]", x)],
            Self::Complex => vec![(".re", "f64"), (".im", "f64")],
        }
    }

    /// Its type, and an expression that makes one.
    fn source(self) -> (String, String) {
        let new = "input.number() as _";
        match self {
            Self::Number(x) => (x.into(), new.into()),
            Self::Struct(x, y) => (format!("Cell<{x}, {y}>"), format!("Cell {{ x: {new}, y: {new} }}")),
            Self::Tuple(x, y) => (format!("({x}, {y})"), format!("({new}, {new})")),
            Self::Pair(x) => (format!("[{x}; 2]"), format!("[{new}, {new}]")),
            Self::Complex => ("Complex<f64>".into(), format!("Complex::new({new}, {new})")),
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Layout {
    /// A `Vec` in row-major order.
    Flat,
    Mirror,
    /// `Vec`s of `Vec`s.
    Nested,
    /// Nested, with rows that may be longer than the shape says.
    Ragged,
    /// The type of [`grid_type`].
    Grid,
    Ndarray,
}

impl Layout {
    pub fn random(dice: &Dice, rank: usize) -> Self {
        match dice.below(12) {
            0 | 1 => Self::Mirror,
            2 | 3 => Self::Grid,
            4 | 5 => Self::Ndarray,
            6 | 7 if rank > 1 => Self::Nested,
            8 | 9 if rank > 1 => Self::Ragged,
            _ => Self::Flat,
        }
    }

    pub fn has_rows(self) -> bool {
        matches!(self, Self::Nested | Self::Ragged)
    }
}

pub struct Array {
    pub name: char,
    /// As the function's body names it: `a`, or `self.a`.
    pub path: String,
    pub element: Element,
    pub rank: usize,
    pub layout: Layout,
}

impl Array {
    /// Its type, or that of a slice if `as_slice` and it is a `Vec`.
    pub fn type_name(&self, as_slice: bool) -> String {
        let depth = if self.layout.has_rows() { self.rank - 1 } else { 0 };
        let item = "Vec<".repeat(depth) + &self.element.source().0 + &">".repeat(depth);
        match self.layout {
            Layout::Mirror => format!("acc::Mirror<{item}>"),
            Layout::Grid => format!("Grid<{item}>"),
            Layout::Ndarray => format!("Array{}<{item}>", self.rank),
            _ if as_slice => format!("[{item}]"),
            _ => format!("Vec<{item}>"),
        }
    }

    /// An expression that makes it. Twin ndarrays may differ in their order in memory.
    pub fn value(&self, dice: &Dice) -> String {
        let (element, extents) = (self.element.source().1, &EXTENTS[..self.rank]);
        let flat = format!("input.array(n * m * l, || {element})");
        let ndarray = |shape: String| format!("Array{}::from_shape_vec({shape}, {flat}).unwrap()", self.rank);
        let shape = format!("[{}]", extents.join(", "));
        match self.layout {
            Layout::Flat => flat,
            Layout::Mirror => format!("{flat}.into()"),
            Layout::Grid => format!("Grid {{ m, l, cells: {flat} }}"),
            Layout::Nested | Layout::Ragged => {
                let row = if self.layout == Layout::Ragged { "ragged" } else { "array" };
                let rows = extents[1..].iter().rfold(element, |item, len| format!("input.{row}({len}, || {item})"));
                format!("input.array(n, || {rows})")
            }
            Layout::Ndarray => match dice.below(5) {
                0 => ndarray(format!("{shape}.f()")),
                1 => {
                    let reversed: Vec<_> = extents.iter().rev().copied().collect();
                    ndarray(format!("[{}]", reversed.join(", "))) + ".reversed_axes()"
                }
                2 => format!("{{ let mut flipped = {}; flipped.invert_axis(Axis(0)); flipped }}", ndarray(shape)),
                _ => ndarray(shape),
            },
        }
    }

    /// What has the methods of a slice, if anything does.
    pub fn slice(&self) -> Option<String> {
        match self.layout {
            Layout::Ndarray => None,
            Layout::Grid => Some(format!("{}.cells", self.path)),
            _ => Some(self.path.clone()),
        }
    }

    /// Each coordinate must bind as tightly as a name.
    pub fn at(&self, coordinates: &[String]) -> String {
        let index = match (self.layout, coordinates) {
            (Layout::Grid, _) => format!("({},)", coordinates.join(", ")),
            (Layout::Ndarray, _) => format!("[{}]", coordinates.join(", ")),
            (Layout::Flat | Layout::Mirror, [i, j]) => format!("{i} * m + {j}"),
            (Layout::Flat | Layout::Mirror, [i, j, k]) => format!("({i} * m + {j}) * l + {k}"),
            _ => coordinates.join("]["),
        };
        format!("{}[{index}]", self.path)
    }
}

/// A user's container, which is indexed by a tuple.
pub fn grid_type(rank: usize) -> String {
    let tuple = format!("({},)", vec!["usize"; rank].join(", "));
    let (pattern, offset) =
        [("(i,)", "i"), ("(i, j)", "i * self.m + j"), ("(i, j, k)", "(i * self.m + j) * self.l + k")][rank - 1];
    format!(
        "#[derive(Clone, Debug)]\nstruct Grid<T> {{\nm: usize,\nl: usize,\ncells: Vec<T>,\n}}\n\n\
         #[acc::routine]\nimpl<T> std::ops::Index<{tuple}> for Grid<T> {{\ntype Output = T;\n\
         fn index(&self, {pattern}: {tuple}) -> &T {{\n&self.cells[{offset}]\n}}\n}}\n\n\
         #[acc::routine]\nimpl<T> std::ops::IndexMut<{tuple}> for Grid<T> {{\n\
         fn index_mut(&mut self, {pattern}: {tuple}) -> &mut T {{\n&mut self.cells[{offset}]\n}}\n}}\n\n"
    )
}
