//! Loop nests and iterator chains. Most are independent, and the others hide a dependence.

use super::Generator;
use super::data::{Element, Number, any_number, is_float};
use super::expr::Scope;
use super::loops::Loop;

/// The variables that each function declares and returns. `sum` only ever gets small whole numbers, so it is exact.
pub const SCALARS: [(&str, Number); 5] =
    [("sum", "f64"), ("peak", "f32"), ("count", "i64"), ("bits", "u32"), ("last", "i32")];

impl Generator {
    pub(super) fn nest(&self) -> String {
        let (loops, target) = (self.loops(), self.any_array());
        let mut scope = self.scope(&loops, target);
        let mut text = String::new();
        for (depth, each) in loops.iter().enumerate() {
            text += &each.header;
            if depth + 1 < loops.len() && self.dice.percent(12) {
                let mut outer = Scope { loops: loops[..=depth].into(), ..scope.clone() };
                text += &self.statement(&mut outer, target);
                scope.values = outer.values;
            }
        }
        for _ in 0..self.dice.below(3) {
            text += &self.statement(&mut scope, target);
        }
        text += &if self.dice.percent(85) { self.store(&scope, target) } else { self.reduction(&scope) };
        text + &"}\n".repeat(loops.len())
    }

    /// A sweep into an array's twin and a copy back, which in a time loop may become a swap.
    pub(super) fn sweep_and_copy(&self) -> String {
        let (mut loops, to) = (self.loops(), self.any_array());
        let around = |loops: &[Loop], body: String| {
            loops.iter().map(|each| &*each.header).collect::<String>() + &body + &"}\n".repeat(loops.len())
        };
        let (place, number) = self.place(to, &loops, 0);
        let sweep = around(&loops, format!("{place} = {};\n", self.expr(&self.scope(&loops, to), number, 2)));
        if self.dice.percent(25) {
            loops = self.loops();
        }
        let here = self.coordinates(&loops, 0);
        sweep + &around(&loops, format!("{} = {};\n", self.arrays[to ^ 1].at(&here), self.arrays[to].at(&here)))
    }

    pub(super) fn chain(&self) -> String {
        let to = self.any_array();
        let array = &self.arrays[to];
        let (Some(path), Some(twin)) = (array.slice(), self.arrays[to ^ 1].slice()) else { return self.nest() };
        if array.layout.has_rows() {
            return self.along_rows(to);
        }
        let (part, number) = self.dice.pick(&array.element.parts());
        let (x, y) = (format!("(*x){part}"), format!("(*y){part}"));
        let over = |values: &[(&str, Number)]| Scope {
            values: values.iter().map(|&(name, number)| (name.into(), number)).collect(),
            ..Scope::default()
        };
        let (one, two) = (over(&[(&x, number)]), over(&[(&x, number), (&y, number), ("at", "usize")]));
        let adaptor = || self.dice.pick(&["", "", "", ".rev()", ".skip(lag)", ".step_by(2)", ".take(n)"]);
        let items = format!("{path}.iter(){}", adaptor());
        let pairs = format!("{path}.iter_mut(){}.zip({twin}.iter(){}).enumerate()", adaptor(), adaptor());
        let update = format!("{x} = {};\n", self.expr(&two, number, 2));
        match self.dice.below(8) {
            0 | 1 => format!("for (at, (x, y)) in {pairs} {{\n{update}}}\n"),
            2 => format!("{pairs}.for_each(|(at, (x, y))| {{\n{update}}});\n"),
            3 => format!(
                "for (at, row) in {path}.chunks_mut(lag + 3).enumerate() {{\n\
                 for (x, y) in row.iter_mut().zip({twin}.iter()) {{\n{update}}}\n}}\n"
            ),
            4 => format!("sum += {items}.map(|x| {} as i8 as f64).sum::<f64>();\n", self.expr(&one, number, 1)),
            5 => format!("count += {items}.filter(|&x| {}).count() as i64;\n", self.condition(&one)),
            6 => format!("last = {items}.map(|x| {}).max().unwrap_or(-1);\n", self.expr(&one, "i32", 1)),
            _ => format!("bits ^= {items}.{}(|x| {}) as u32;\n", self.dice.pick(&["any", "all"]), self.condition(&one)),
        }
    }

    /// A nest whose bounds are the lengths of the rows, which in a ragged array differ from the twin's.
    fn along_rows(&self, to: usize) -> String {
        let (part, number) = self.dice.pick(&self.arrays[to].element.parts());
        let (mut row, mut twin) = (self.arrays[to].path.clone(), self.arrays[to ^ 1].path.clone());
        let (style, mut text, mut scope) = (self.dice.below(3), String::new(), Scope::default());
        for depth in 0..self.rank {
            let (i, x, y) = (format!("i{depth}"), format!("x{depth}"), format!("y{depth}"));
            text += &match style {
                0 => format!("for {i} in 0..{row}.len().min({twin}.len()) {{\n"),
                1 => format!("for {i} in 0..{row}.len() {{\nlet Some({y}) = {twin}.get({i}) else {{ continue }};\n"),
                _ => format!("for ({i}, ({x}, {y})) in {row}.iter_mut().zip({twin}.iter()).enumerate() {{\n"),
            };
            row = if style == 2 { format!("(*{x})") } else { format!("{row}[{i}]") };
            twin = if style == 0 { format!("{twin}[{i}]") } else { format!("(*{y})") };
            scope.values.push((i, "usize"));
        }
        scope.values.extend([(format!("{row}{part}"), number), (format!("{twin}{part}"), number)]);
        text += &format!("{row}{part} = {};\n", self.expr(&scope, number, 2));
        if self.dice.percent(40) {
            text += &self.reduction(&scope);
        }
        text + &"}\n".repeat(self.rank)
    }

    /// At times a nest reads what it writes, which is most often a dependence.
    pub(super) fn scope(&self, loops: &[Loop], target: usize) -> Scope {
        let reads_target = self.dice.percent(20);
        let mut arrays: Vec<usize> = (0..self.arrays.len()).filter(|&k| k != target).collect();
        if reads_target {
            arrays = vec![target, self.any_array()];
        }
        let mut values = vec![("lag".into(), "usize"), ("step".into(), "usize")];
        if self.dice.percent(30) {
            let (name, number) = self.dice.pick(&SCALARS);
            values.push((name.into(), number));
        }
        Scope { loops: loops.into(), arrays, values }
    }

    fn statement(&self, scope: &mut Scope, target: usize) -> String {
        let (local, number) = (format!("t{}", scope.values.len()), any_number(&self.dice));
        let (value, condition) = (self.expr(scope, number, 2), self.condition(scope));
        let declaration = match self.dice.below(24) {
            0..4 => return self.reduction(scope),
            4..6 => return self.store(scope, target),
            6 => return self.store(scope, self.any_array()),
            7..9 => return format!("if {condition} {{\ncontinue;\n}}\n"),
            9 => return format!("if {condition} {{\nbreak;\n}}\n"),
            10 => return format!("if {condition} {{\n{}}}\n", self.reduction(scope)),
            11 => return format!("last = {};\n", self.expr(scope, "i32", 1)),
            12 if self.dice.percent(30) => return format!("assert!({value} as u8 != 77, \"at step {{step}}\");\n"),
            13..15 => format!(
                "let (mut {local}, mut turns) = ({value}, 0);\n\
                 while {local} > 2{number} {{\n{local} /= 2{number};\nturns += 1;\nif turns == 4 {{\nbreak;\n}}\n}}\n"
            ),
            15..17 => {
                let mut inner = scope.clone();
                inner.values.extend([("tap".into(), "usize"), (local.clone(), number)]);
                let (taps, next) = (self.dice.pick(&["0..3", "0..=lag", "1..n.min(4)"]), self.expr(&inner, number, 2));
                format!("let mut {local} = {value};\nfor tap in {taps} {{\n{local} = {next};\n}}\n")
            }
            _ => format!("let {local} = {value};\n"),
        };
        scope.values.push((local, number));
        declaration
    }

    pub(super) fn store(&self, scope: &Scope, target: usize) -> String {
        if self.arrays[target].element == Element::Complex && self.dice.percent(60) {
            let (operator, value) = (self.dice.pick(&["=", "=", "+=", "*="]), self.complex(scope, 2));
            let place = self.arrays[target].at(&self.coordinates(&scope.loops, if operator == "=" { 10 } else { 0 }));
            // An overloaded assignment borrows its place before it evaluates the value, which may read the same array.
            return format!("let z = {value};\n{place} {operator} z;\n");
        }
        let (part, number) = self.dice.pick(&self.arrays[target].element.parts());
        let value = self.expr(scope, number, 2);
        let updates = if is_float(number) { ["+=", "-=", "*="] } else { ["^=", "|=", "&="] };
        let operator = if self.dice.percent(25) { self.dice.pick(&updates) } else { "=" };
        // Floats that meet in one element may be combined in any order.
        let stray = if is_float(number) && operator != "=" { 0 } else { 10 };
        let place = self.arrays[target].at(&self.coordinates(&scope.loops, stray)) + part;
        let store = format!("{place} {operator} {value};\n");
        match self.dice.below(10) {
            0 | 1 => format!("if {} {{\n{store}}}\n", self.condition(scope)),
            2 => format!("if {} {{\n{store}}} else {{\n{}}}\n", self.condition(scope), self.store(scope, target)),
            _ => store,
        }
    }

    pub(super) fn reduction(&self, scope: &Scope) -> String {
        let value = |number| self.expr(scope, number, 1);
        match self.dice.below(9) {
            0 | 1 => format!("sum {}= {} as i8 as f64;\n", self.dice.pick(&["+", "-"]), value("i32")),
            2 => format!("peak = peak.{}({} + 0.0);\n", self.dice.pick(&["min", "max"]), value("f32")),
            3 => format!("let value = {} + 0.0;\nif value > peak {{\npeak = value;\n}}\n", value("f32")),
            4 | 5 => format!("count += {} as i64;\n", value("i32")),
            6 => format!("bits {}= {};\n", self.dice.pick(&["^", "|", "&"]), value("u32")),
            7 => format!("bits = bits.wrapping_add({});\n", value("u32")),
            _ => format!("last += {} as i32;\n", value("i16")),
        }
    }
}
