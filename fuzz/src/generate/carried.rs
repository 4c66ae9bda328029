//! Nests that hand values from one iteration to the next: scans, compactions, induction variables and wrap-around
//! scalars, and forms that only look like them.

use super::Generator;
use super::data::{any_number, is_float};
use super::expr::Scope;
use super::nest::SCALARS;

impl Generator {
    pub(super) fn carried(&self) -> String {
        let (loops, target) = (self.loops(), self.any_array());
        let mut scope = self.scope(&loops, target);
        scope.values.truncate(2);
        let (before, body, after) = match self.dice.below(10) {
            0..4 => (String::new(), self.scans(&mut scope, target), String::new()),
            4 => return self.recurrence(target),
            5 | 6 => self.counter(&mut scope, target),
            7 => self.wrap_around(&mut scope, target),
            8 => self.pushes(&scope),
            _ => return self.filtered(target),
        };
        let headers: String = loops.iter().map(|each| &*each.header).collect();
        format!("{{\n{before}{headers}{body}{}{after}}}\n", "}\n".repeat(loops.len()))
    }

    fn maybe_under(&self, scope: &Scope, percent: usize, body: String) -> String {
        if self.dice.percent(percent) { format!("if {} {{\n{body}}}\n", self.condition(scope)) } else { body }
    }

    /// Updates, restarts and stores in any order. Later updates may read the scalars too.
    fn scans(&self, scope: &mut Scope, target: usize) -> String {
        let (mut reader, mut text) = (scope.clone(), String::new());
        reader.values.extend(SCALARS.map(|(name, number)| (name.into(), number)));
        for _ in 0..2 + self.dice.below(3) {
            let source = if self.dice.percent(15) { &reader } else { &*scope };
            text += &match self.dice.below(10) {
                0..6 => self.maybe_under(source, 30, self.reduction(source)),
                6 => self.maybe_under(
                    source,
                    90,
                    format!("{} = {} as i8 as _;\n", self.dice.pick(&SCALARS).0, self.expr(source, "i32", 1)),
                ),
                7 => format!("if {} {{\ncontinue;\n}}\n", self.condition(source)),
                _ => self.store(&reader, target),
            };
        }
        let (place, number) = self.place(target, &scope.loops, 0);
        text + &format!("{place} = (sum as i64 ^ peak as i64 ^ count ^ bits as i64 ^ last as i64) as {number};\n")
    }

    /// The target as a slice, with a part of its elements and that part's type. None if it has rows.
    fn flat(&self, target: usize) -> Option<(String, &'static str, &'static str)> {
        let array = &self.arrays[target];
        let (part, number) = self.dice.pick(&array.element.parts());
        array.slice().filter(|_| !array.layout.has_rows()).map(|path| (path, part, number))
    }

    fn recurrence(&self, target: usize) -> String {
        let Some((a, part, number)) = self.flat(target).filter(|it| !is_float(it.2)) else { return self.nest() };
        let scope =
            Scope { values: vec![("i".into(), "usize"), (format!("{a}[i]{part}"), number)], ..Scope::default() };
        let (range, other) = self.dice.pick(&[
            ("1..LEN", "i - 1"),
            ("(0..LEN.max(1) - 1).rev()", "i + 1"),
            ("2..LEN", "i - 2"),
            ("lag..LEN", "i - 1"),
        ]);
        let method = self.dice.pick(&["wrapping_add", "wrapping_sub", "wrapping_mul", "min", "max"]);
        let update = format!("{a}[i]{part} = {a}[{other}]{part}.{method}({});\n", self.expr(&scope, number, 1));
        format!(
            "for i in {} {{\n{}}}\n",
            range.replace("LEN", &format!("{a}.len()")),
            self.maybe_under(&scope, 30, update)
        )
    }

    /// A counter that indexes: an induction variable where each iteration moves it, and else a compaction.
    fn counter(&self, scope: &mut Scope, target: usize) -> (String, String, String) {
        let (start, step) = (self.dice.pick(&["0", "0", "1", "lag"]), self.dice.pick(&["1", "1", "1", "2", "lag"]));
        let advance = format!("at += {step};\n");
        let mut reader = scope.clone();
        reader.values.push(("at".into(), "usize"));
        let store = match self.flat(target) {
            Some((a, part, number)) => {
                let index = self.dice.pick(&["at", "at", "at", "at + 1", "at / 2"]);
                let store = format!("{a}[{index}]{part} = {};\n", self.expr(&reader, number, 2));
                if self.dice.percent(70) { format!("if {index} < {a}.len() {{\n{store}}}\n") } else { store }
            }
            None => self.store(&reader, target),
        };
        let body = match self.dice.below(6) {
            0 => advance + &store,
            1 => store + &self.maybe_under(scope, 100, advance),
            2 => format!("for _ in 0..{} % 3 {{\n{store}{advance}}}\n", self.expr(scope, "u32", 1)),
            _ => store + &advance,
        };
        (format!("let mut at = {start};\n"), self.maybe_under(scope, 50, body), "count += at as i64;\n".into())
    }

    fn wrap_around(&self, scope: &mut Scope, target: usize) -> (String, String, String) {
        let number = any_number(&self.dice);
        let shift = format!("older = newer;\nnewer = {};\n", self.expr(scope, number, 1));
        let shift = self.maybe_under(scope, 20, shift);
        let (place, stored) = self.place(target, &scope.loops, 0);
        let body = format!("{place} = larger(older, newer) as {stored};\n{shift}");
        (
            format!("let (mut older, mut newer) = (3{number}, 5{number});\n"),
            body,
            "count += older as i16 as i64 - newer as i16 as i64;\n".into(),
        )
    }

    fn pushes(&self, scope: &Scope) -> (String, String, String) {
        let number = any_number(&self.dice);
        let push = |_| self.maybe_under(scope, 75, format!("kept.push({});\n", self.expr(scope, number, 2)));
        let body = (0..=self.dice.below(2)).map(push).collect();
        (
            format!("let mut kept = {};\n", self.dice.pick(&["Vec::new()".into(), format!("vec![1{number}]")])),
            body,
            DIGEST.into(),
        )
    }

    fn filtered(&self, target: usize) -> String {
        let Some((a, part, number)) = self.flat(target) else { return self.nest() };
        let scope = Scope { values: vec![(format!("(*x){part}"), number)], ..Scope::default() };
        let (test, value) = (self.condition(&scope), self.expr(&scope, number, 1));
        let chain = match self.dice.below(3) {
            0 => format!("filter(|&x| {test}).map(|x| {value})"),
            1 => format!("filter_map(|x| if {test} {{ Some({value}) }} else {{ None }})"),
            _ => format!("scan(last, |total, x| {{ *total += {value} as i8 as i32; Some(*total) }})"),
        };
        format!("{{\nlet kept: Vec<_> = {a}.iter().{chain}.collect();\n{DIGEST}}}\n")
    }
}

/// Depends on each item of `kept`, and on its place.
const DIGEST: &str =
    "for (at, item) in kept.iter().enumerate() {\ncount += *item as i16 as i64 * (at as i64 % 7 + 1);\n}\n";
