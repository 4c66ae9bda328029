//! The time that the macro takes for one function of many nests.

use std::path::Path;
use std::process::Command;
use std::time::Instant;

const COUNTS: [usize; 2] = [50, 500];

/// Sweeps between the two arrays.
fn sweep(k: usize) -> String {
    let [to, from] = [["a", "b"], ["b", "a"]][k % 2];
    format!("for i in 1..n {{ for j in 1..n {{ {to}[i * n + j] = {from}[i * n + j - 1] + {k}.0; }} }}\n")
}

/// Makes an array of its own from the one before, which host code reads too.
fn stage(k: usize) -> String {
    let next = k + 1;
    format!(
        "let mut t{next} = vec![0.0; n];\nlet c{k} = t{k}[0];\n\
         for i in 0..n {{ t{next}[i] = t{k}[i] + a[i] * c{k}; }}\n"
    )
}

/// Is parallel only as a wavefront.
fn wavefront(k: usize) -> String {
    format!("for i in 1..n {{ for j in 1..n {{ a[i * n + j] = a[i * n + j - 1] + a[(i - 1) * n + j] * {k}.0; }} }}\n")
}

/// The least seconds of three. Asked only for the files that a crate reads, rustc stops after expansion.
fn expand(folder: &Path, nests: &str) -> std::io::Result<f64> {
    let head = "#[acc::region]\npub fn many(a: &mut [f64], b: &mut [f64], n: usize)";
    std::fs::write(folder.join("many.rs"), format!("{head} {{\nlet t0 = vec![0.0; n];\n{nests}}}\n"))?;
    let mut rustc = Command::new(std::env::var_os("RUSTC").unwrap_or("rustc".into()));
    rustc.args(["many.rs", "--crate-type=lib", "--edition=2024", "--emit=dep-info", "--cap-lints=allow"]);
    rustc.args(["-Ldependency=target/debug/deps", "--extern=acc=target/debug/libacc.rlib"]).current_dir(folder);
    (0..3).try_fold(f64::INFINITY, |least, _| {
        let started = Instant::now();
        assert!(rustc.status()?.success());
        Ok(least.min(started.elapsed().as_secs_f64()))
    })
}

/// The folder holds a crate that depends on acc.
pub fn report(folder: &Path) -> std::io::Result<()> {
    let build = ["build", "--quiet", "--package=acc-rs", "--target-dir=target"];
    assert!(Command::new(env!("CARGO")).args(build).current_dir(folder).status()?.success());
    for (name, nest) in [("sweeps", sweep as fn(usize) -> String), ("stages", stage), ("wavefronts", wavefront)] {
        let [few, many] = COUNTS.map(|count| expand(folder, &(0..count).map(nest).collect::<String>()));
        let (few, many) = (few?, many?);
        println!(
            "{name}: {} expand in {few:.2} s, {} in {many:.2} s, which is {:.1} times",
            COUNTS[0],
            COUNTS[1],
            many / few
        );
    }
    Ok(())
}
