//! Nests whose iterations compete: histograms, scatters, argmins and searches.

use super::Generator;
use super::data::{any_number, is_float};
use super::expr::Scope;

impl Generator {
    pub(super) fn contention(&self) -> String {
        let (loops, target) = (self.loops(), self.any_array());
        let scope = self.scope(&loops, target);
        let (before, body, after) = match self.dice.below(8) {
            0..2 => self.histogram(&scope),
            2 => (String::new(), self.scatter(&scope, target), String::new()),
            3..5 => self.selection(&scope),
            5 => self.search(&scope),
            _ => return self.pick(),
        };
        let guarded =
            if self.dice.percent(25) { format!("if {} {{\n{body}}}\n", self.condition(&scope)) } else { body };
        let headers: String = loops.iter().map(|each| &*each.header).collect();
        format!("{before}'nest: {headers}{guarded}{}{after}", "}\n".repeat(loops.len()))
    }

    /// The code before the nest, its body, and the code that folds its results into the function's.
    fn histogram(&self, scope: &Scope) -> (String, String, String) {
        let (number, len) = (any_number(&self.dice), self.dice.pick(&["1", "7", "n + 1", "300", "20000"]));
        let kind = self.dice.below(6);
        let update = || {
            let bin = match self.dice.below(12) {
                0 => "0".into(),
                1 => format!("{} as u8 as usize", self.expr(scope, "u8", 1)),
                _ => format!("{} as usize % ({len})", self.expr(scope, "u32", 1)),
            };
            // Sums of small whole numbers are exact in any order, and equal zeros must have one sign.
            let value = format!("({} as i8 as {number})", self.expr(scope, "i32", 1));
            let store = match kind {
                0 => format!("bins[bin] += 1{number};"),
                1 => format!("bins[bin] {}= value;", self.dice.pick(&["+", "+", "-"])),
                2 => "bins[bin] = bins[bin].max(value);".into(),
                3 => "if value < bins[bin] {\nbins[bin] = value;\n}".into(),
                4 if !is_float(number) => "bins[bin] ^= value;".into(),
                _ => format!("bins[bin] = {};", self.dice.pick(&["value", "value", &format!("9{number}")])),
            };
            format!("let (bin, value) = ({bin}, {value});\n{store}\n")
        };
        let digest = "for bin in bins.iter() {\nbits = bits.rotate_left(3) ^ *bin as i32 as u32;\n}\n";
        let body = (0..=self.dice.below(2)).map(|_| update()).collect();
        (format!("let mut bins = vec![5{number}; {len}];\n"), body, digest.into())
    }

    fn scatter(&self, scope: &Scope, target: usize) -> String {
        let (place, number) = self.place(target, &scope.loops, 90);
        let operator = if is_float(number) { "=" } else { self.dice.pick(&["=", "=", "^=", "|="]) };
        format!("{place} {operator} {};\n", self.expr(scope, number, 1))
    }

    fn selection(&self, scope: &Scope) -> (String, String, String) {
        let (number, beats) = (any_number(&self.dice), self.dice.pick(&["<", "<=", ">", ">="]));
        let test = match self.dice.below(6) {
            0 => format!("!found || value {beats} best"),
            1 => format!("value {beats} best || value == best && tag > other"),
            2 => format!("!(best {beats} value)"),
            3 => format!("{} && best {beats} value", self.condition(scope)),
            _ => format!("value {beats} best"),
        };
        let (value, tag) = (self.expr(scope, number, 2), self.expr(scope, "i16", 1));
        let at = self.dice.pick(&scope.loops).variable();
        (
            format!("let (mut found, mut best, mut other, mut place) = (false, 20{number}, 0i16, 0usize);\n"),
            format!(
                "let (value, tag) = ({value}, {tag});\nif {test} {{\n(found, best, other, place) = (true, value, tag, {at});\n}}\n"
            ),
            "count += found as i64 + best as i16 as i64 + 3 * other as i64 + 7 * place as i64;\n".into(),
        )
    }

    fn search(&self, scope: &Scope) -> (String, String, String) {
        let (hit, value) = (format!("{} as u8 % 16 == 3", self.expr(scope, "i32", 2)), self.expr(scope, "i32", 1));
        let exit = match self.dice.below(4) {
            0 => format!("return (sum, peak, count, bits, {value});"),
            1 => format!("bits ^= format!(\"{{}}\", {value}).len() as u32;\nbreak 'nest;"),
            _ => format!("last = {value};\nbreak 'nest;"),
        };
        (String::new(), format!("if {hit} {{\n{exit}\n}}\n"), String::new())
    }

    /// A chain that one item decides.
    fn pick(&self) -> String {
        let array = &self.arrays[self.any_array()];
        let Some(path) = array.slice().filter(|_| !array.layout.has_rows()) else { return self.nest() };
        let (part, number) = self.dice.pick(&array.element.parts());
        let over = |name: &str| Scope { values: vec![(format!("(*{name}){part}"), number)], ..Scope::default() };
        let (x, adaptor) = (over("x"), self.dice.pick(&["", "", ".rev()", ".skip(lag)", ".step_by(2)"]));
        let end = self.dice.pick(&["min", "max"]);
        let order = self.dice.pick(&[
            "partial_cmp(&y).unwrap()",
            "total_cmp(&y)",
            "partial_cmp(&y).unwrap_or(std::cmp::Ordering::Equal)",
        ]);
        let consumer = match self.dice.below(5) {
            0 => {
                return format!(
                    "count += {path}.iter(){adaptor}.position(|x| {}).unwrap_or(99) as i64;\n",
                    self.condition(&x)
                );
            }
            1 => format!("find(|&(_, x)| {})", self.condition(&x)),
            2 => format!("{end}_by_key(|&(_, x)| {})", self.expr(&x, "i16", 1)),
            _ => {
                format!("{end}_by(|&(_, x), &(_, y)| {{\nlet y = (*y){part} as f32;\n((*x){part} as f32).{order}\n}})")
            }
        };
        let filter =
            if self.dice.percent(30) { format!(".filter(|&(_, x)| {})", self.condition(&x)) } else { String::new() };
        format!("count += {path}.iter(){adaptor}.enumerate(){filter}.{consumer}.map_or(-1, |(at, _)| at as i64);\n")
    }
}
