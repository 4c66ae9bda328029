//! Programs whose nests are parallel only after a rewrite, and near misses of them: an index that is one off, a
//! value that is read too early, a bound that takes in the pivot.
//!
//! The tables `a`, `b` and `c` and the vectors `x`, `y` and `t` have a margin around the loops' ranges.

use crate::dice::Dice;

struct Rewrites {
    dice: Dice,
    has_rows: bool,
    /// Its arithmetic has no overflow checks, which would stay in the kernels.
    wraps: bool,
}

pub fn program(seed: u64) -> String {
    let dice = Dice::new(seed);
    let it = Rewrites { has_rows: dice.percent(25), wraps: dice.percent(50), dice };
    let mut body: String = (0..=it.dice.below(2)).map(|_| it.nest()).collect();
    if it.dice.percent(20) {
        body = format!("for _ in 0..2 {{\n{body}}}\n");
    }
    let (ty, table) = match it.has_rows {
        true => ("[Vec<i64>]", "input.array(w, || vector(w))"),
        false => ("[i64]", "vector(w * w)"),
    };
    // At times a vector is too short, and the plain function panics part of the way through.
    let len = if it.dice.percent(8) { "if lag > 0 { n } else { w }" } else { "w" };
    format!(
        "use acc_fuzz::subject::*;\n\n#[acc::region]\n\
         fn work(a: &mut {ty}, b: &mut {ty}, c: &mut {ty}, x: &mut [i64], y: &mut [i64], t: &mut [i64], \
         n: usize, m: usize, w: usize, lag: usize) -> i64 {{\nlet mut s = 0i64;\n{body}s\n}}\n\n\
         pub const PROGRAM: Program = Program {{ seed: {seed}, rank: 2, run }};\n\n\
         fn run(shape: Shape) -> String {{\nlet (Shape {{ n, m, lag, .. }}, input) = (shape, Input::new({seed}));\n\
         let (w, vector) = (n.max(m) + 5, |len| input.array(len, || input.number() as i64));\n\
         let (mut a, mut b, mut c) = ({table}, {table}, {table});\n\
         let (mut x, mut y, mut t) = (vector(w), vector({len}), vector(w));\n\
         let s = work(&mut a, &mut b, &mut c, &mut x, &mut y, &mut t, n, m, w, lag);\n\
         format!(\"s = {{s}}\\na = {{a:?}}\\nb = {{b:?}}\\nc = {{c:?}}\\nx = {{x:?}}\\ny = {{y:?}}\\nt = {{t:?}}\")\n}}\n"
    )
}

impl Rewrites {
    fn nest(&self) -> String {
        match self.dice.below(12) {
            0 => self.distribution(),
            1 => self.margins(),
            2 => self.interchange(),
            3 => self.elimination(),
            4 => self.pivot(),
            5 => self.scratch(),
            6 => self.cell_reduction(),
            7 => self.wavefront(),
            8 => self.red_black(),
            _ => self.each("i", "n", &[], self.imperfect(&["i"])),
        }
    }

    /// A recurrence beside a parallel statement, at times with a variable between them.
    fn distribution(&self) -> String {
        let (is_flat, links) = (self.dice.percent(40), self.dice.percent(50));
        let at = |k: usize, i: &str| match is_flat {
            true => format!("{}[{i}]", ["x", "y", "t"][k]),
            false => self.cell(["a", "b", "c"][k], i, &self.near("j")),
        };
        let mut statements = vec![
            self.assign(&at(0, "i"), &[&at(0, "i - 1"), if links { "v" } else { "1" }]),
            self.assign(&at(1, "i"), &[&at(self.dice.below(3), &self.beside("i")), if links { "v" } else { "2" }]),
            self.assign(&at(2, &self.near("i")), &[&at(1, &self.beside("i")), &at(2, "i")]),
        ];
        statements.swap(self.dice.below(3), self.dice.below(3));
        statements.truncate(2 + self.dice.below(2));
        let link = format!("let v = {};\n", self.mix(&[&at(self.dice.below(3), &self.beside("i")), "i as i64"]));
        let body = if links { link } else { String::new() } + &statements.concat();
        self.each("i", "n", &[], if is_flat { body } else { self.each("j", "m", &["i"], body) })
    }

    fn margins(&self) -> String {
        let cell = self.cell("a", "i", "j");
        let (row, column) =
            (format!("x[{}]", self.near("i")), format!("{}[{}]", self.rarely("y", "x"), self.near("j")));
        let sums = self.add(&row, &cell) + &self.add(&column, &self.mix(&[&cell, self.rarely("t[i]", "x[i]")]));
        self.each("i", "n", &[], self.maybe("x[i] = 0;\n") + &self.each("j", "m", &["i"], sums))
    }

    fn interchange(&self) -> String {
        let before = self.cell("a", self.dice.pick(&["i - 1", "i + 1", "i + lag"]), &self.near("j"));
        let update = self.assign(&self.cell("a", "i", "j"), &[&before, &self.cell("b", "j", "i")]);
        let inner = if self.dice.percent(30) { self.each("k", "3", &[], update) } else { update };
        self.each("i", "n", &[], self.each("j", "m", &["i"], inner))
    }

    /// As in LU: a loop on the host around a shrinking square.
    fn elimination(&self) -> String {
        let at = |i: &str, j: &str| self.cell("a", &self.near(i), j);
        let rest =
            |var: &str, body: String| format!("for {var} in {}..n + 1 {{\n{body}}}\n", self.rarely("k + 1", "k"));
        let scale = self.assign(&at("i", "k"), &[&at("i", "k"), &at("k", "k")]);
        let update = rest("j", self.assign(&at("i", "j"), &[&at("i", "j"), &at("i", "k"), &at("k", "j")]));
        let steps = match self.dice.percent(50) {
            true => rest("i", scale + &update),
            false => rest("i", scale) + &rest("i", update),
        };
        let pivot = self.maybe(&self.assign(&at("k", "k"), &[&at("k", "k"), "s"]));
        format!("for k in 1..=n {{\n{pivot}{steps}{}}}\n", self.maybe(&self.add("s", &at("k", "k"))))
    }

    /// As in Floyd-Warshall: the pivot's row and column are written while they are read.
    fn pivot(&self) -> String {
        let (own, via) =
            (self.cell("a", "i", "j"), [self.cell("a", "i", &self.near("k")), self.cell("a", &self.near("k"), "j")]);
        let update = match self.dice.below(3) {
            0 => self.assign(&own, &[&own, &via[0], &via[1]]),
            1 => format!("let v = {};\nif v < {own} {{\n{own} = v;\n}}\n", self.mix(&[&via[0], &via[1]])),
            _ => format!("{own} = {own}.min({});\n", self.mix(&[&via[0], &via[1]])),
        };
        self.each("k", "n", &[], self.each("i", "n", &[], self.each("j", "n", &[], update)))
    }

    fn scratch(&self) -> String {
        let mut fill = self.assign("t[j]", &[&self.cell("a", "i", "j"), self.rarely("y[j]", "t[j]")]);
        if self.dice.percent(12) {
            fill = format!("if {} > 20 {{\n{fill}}}\n", self.cell("b", "i", "j"));
        }
        let more = self.maybe(&self.each("k", "3", &[], self.add("t[j]", &self.cell("b", "k", "j"))));
        let read = format!("t[{}]", self.near(self.dice.pick(&["j", "m + 1 - j"])));
        let target = self.cell(self.dice.pick(&["a", "c"]), "i", "j");
        let (fill, drain) =
            (self.each("j", "m", &[], fill + &more), self.each("j", "m", &[], self.assign(&target, &[&read, "x[i]"])));
        self.each("i", "n", &[], if self.dice.percent(8) { drain + &fill } else { fill + &drain })
    }

    /// As in a triangular solve: an inner loop only adds to one cell.
    fn cell_reduction(&self) -> String {
        let term = self.mix(&[&self.cell("a", "i", "j"), &format!("x[{}]", self.near("j"))]);
        let update = match self.dice.below(6) {
            0 => format!("x[i] = x[i].max({term});\n"),
            1 => format!("x[i] ^= {term};\n"),
            2 => self.add("x[i]", &term) + self.rarely("", "y[j] = x[i];\n"),
            _ => self.add("x[i]", &term),
        };
        let range = self.dice.pick(&["1..i", "1..i", "i + 1..n + 1", "1..=i"]);
        let body = format!("{}for j in {range} {{\n{update}}}\nx[i] %= 1009;\n", self.maybe("x[i] = y[i];\n"));
        self.each("i", "n", &[], body)
    }

    /// As in Gauss-Seidel and in alignment tables, at times through a time loop.
    fn wavefront(&self) -> String {
        let sweep = if self.dice.percent(25) {
            self.each("i", "n", &[], self.assign("x[i]", &["x[i - 1]", &format!("x[{}]", self.beside("i"))]))
        } else {
            let mut taps = vec![self.cell("a", "i - 1", "j"), self.cell("a", "i", "j - 1")];
            taps.extend((0..self.dice.below(4)).map(|_| self.cell("a", &self.beside("i"), &self.beside("j"))));
            let update = self.assign(&self.cell("a", "i", "j"), &Vec::from_iter(taps.iter().map(String::as_str)));
            let result = if self.dice.percent(25) { format!("s = s.max({});\n", taps[0]) } else { String::new() };
            self.each("i", "n", &[], self.each("j", "m", &["i"], update + &result))
        };
        if self.dice.percent(50) { format!("for _ in 0..m.min(7) {{\n{sweep}}}\n") } else { sweep }
    }

    fn red_black(&self) -> String {
        let taps = [("i - 1", "j"), ("i + 1", "j"), ("i", "j - 1"), (self.rarely("i", "i - 1"), "j + 1")];
        let taps = taps.map(|(i, j)| self.cell("a", i, j));
        let update = self.assign(&self.cell("a", "i", "j"), &taps.each_ref().map(String::as_str));
        let parity = self.rarely("i + ", "");
        let row = match self.dice.below(3) {
            0 => format!(
                "for j in (1 + ({parity}colour) % 2..m + 1).step_by({}) {{\n{update}}}\n",
                self.rarely("2", "3")
            ),
            1 => self.each("j", "m", &[], format!("if ({parity}j) % 2 == colour {{\n{update}}}\n")),
            _ => self.each("j", "m", &[], format!("if ({parity}j + colour) & 1 != 0 {{\ncontinue;\n}}\n{update}")),
        };
        format!("for colour in 0..2 {{\n{}}}\n", self.each("i", "n", &[], row))
    }

    /// Statements and loops in any order, with any counters as subscripts.
    fn imperfect(&self, counters: &[&str]) -> String {
        let counter = || self.near(self.dice.pick(counters));
        let any = || match self.dice.below(5) {
            0 => format!("{}[{}]", self.dice.pick(&["x", "y", "t"]), counter()),
            _ => self.cell(self.dice.pick(&["a", "b", "c"]), &counter(), &counter()),
        };
        let own = || match counters {
            [i] => format!("{}[{i}]", self.dice.pick(&["x", "y"])),
            [i, .., j] => self.cell(self.dice.pick(&["a", "b"]), self.dice.pick(&[*i, *i, counters[1]]), j),
            [] => unreachable!("a nest has a loop"),
        };
        let statement = |is_last: bool| match (self.dice.below(8), ["j", "k"].get(counters.len() - 1)) {
            (0..3, Some(var)) => self.each(var, "n", counters, self.imperfect(&[counters, &[var]].concat())),
            (3, Some(var)) => {
                let sum = self.each(var, "n", counters, self.add("v", &self.cell("c", var, &counter())));
                format!("let mut v = {};\n{sum}{}", any(), self.assign(&own(), &["v", &any()]))
            }
            (_, Some(var)) if is_last => self.each(var, "m", counters, self.imperfect(&[counters, &[var]].concat())),
            (4, _) => self.add(self.rarely(&own(), "s"), &self.mix(&[&any(), &any()])),
            (5, _) => format!("if {} > 30 {{\n{}}}\n", any(), self.assign(&own(), &[&any()])),
            _ => self.assign(&own(), &[&any(), &any()]),
        };
        let count = 1 + self.dice.below(2);
        (0..count).map(|k| statement(k + 1 == count && counters.len() == 1)).collect()
    }

    /// A loop within `1..=end`, whose bounds may depend on an outer counter.
    fn each(&self, var: &str, end: &str, outer: &[&str], body: String) -> String {
        let range = match (self.dice.below(12), outer.last()) {
            (0, Some(outer)) => format!("1..{outer}"),
            (1, Some(outer)) => format!("1..={outer}"),
            (2, Some(outer)) => format!("{outer} + 1..{end} + 1"),
            (3, Some(outer)) => format!("{outer}.saturating_sub(2).max(1)..({outer} + 3).min({end} + 1)"),
            (4..8, _) => format!("1..={end}"),
            _ => format!("1..{end} + 1"),
        };
        let range = match self.dice.below(14) {
            0 | 1 => format!("({range}).rev()"),
            2 => format!("({range}).step_by(2)"),
            _ => range,
        };
        format!("for {var} in {range} {{\n{body}}}\n")
    }

    fn cell(&self, table: &str, i: &str, j: &str) -> String {
        match (self.has_rows, i.contains(' ')) {
            (true, _) => format!("{table}[{i}][{j}]"),
            (false, true) => format!("{table}[({i}) * w + {j}]"),
            (false, false) => format!("{table}[{i} * w + {j}]"),
        }
    }

    /// A value that depends on the order of its operands.
    fn mix(&self, operands: &[&str]) -> String {
        let step = |sum: String, next: &&str| match self.wraps {
            true => format!("({sum}).wrapping_mul(3).wrapping_add({next})"),
            false => format!("(({sum}) * 3 + {next}) % 1009"),
        };
        operands[1..].iter().fold(operands[0].into(), step)
    }

    fn assign(&self, place: &str, operands: &[&str]) -> String {
        format!("{place} = {};\n", self.mix(operands))
    }

    fn add(&self, place: &str, term: &str) -> String {
        if self.wraps { format!("{place} = {place}.wrapping_add({term});\n") } else { format!("{place} += {term};\n") }
    }

    fn beside(&self, counter: &str) -> String {
        format!("{counter}{}", self.dice.pick(&["", "", " - 1", " - 1", " + 1", " + 1", " + lag"]))
    }

    fn near(&self, counter: &str) -> String {
        if self.dice.percent(12) { self.beside(counter) } else { counter.into() }
    }

    fn rarely<'t>(&self, usual: &'t str, miss: &'t str) -> &'t str {
        if self.dice.percent(15) { miss } else { usual }
    }

    fn maybe(&self, statement: &str) -> String {
        if self.dice.percent(50) { statement.into() } else { String::new() }
    }
}
