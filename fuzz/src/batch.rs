//! Builds a crate of programs against this checkout, and runs or exports it.

use crate::generate;
use crate::tally::Tally;
use std::env::consts::EXE_SUFFIX;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs, io};

/// A folder under the workspace's target folder. Calling rustc on the workspace's own libraries builds nothing twice.
pub struct Workshop {
    libraries: PathBuf,
    is_release: bool,
    /// Where each batch goes instead of being run.
    export: Option<PathBuf>,
    pub folder: PathBuf,
}

impl Workshop {
    pub fn open(name: &str, is_release: bool, export: Option<PathBuf>) -> io::Result<Self> {
        let executable = env::current_exe()?;
        let target = executable.ancestors().nth(2).ok_or_else(|| io::Error::other("run this with `cargo run`"))?;
        let mut cargo = tool(env::var_os("CARGO").unwrap_or("cargo".into()));
        cargo.args(["build", "--quiet", "--lib", "-p", "acc-rs", "-p", "acc-fuzz", "--target-dir"]).arg(target);
        if !cargo.args(is_release.then_some("--release")).status()?.success() {
            return Err(io::Error::other("acc does not build"));
        }
        let folder = target.join("fuzz").join(name);
        fs::create_dir_all(&folder)?;
        export.iter().try_for_each(fs::create_dir_all)?;
        Ok(Self { libraries: target.join(if is_release { "release" } else { "debug" }), is_release, export, folder })
    }

    /// Tries or exports the programs with these seeds, and prints each that fails.
    pub fn test(&self, seeds: &[u64], tally: &mut Tally) -> io::Result<()> {
        let executable = self.folder.join(format!("batch{EXE_SUFFIX}"));
        if let Err(errors) = self.build(seeds, &executable)? {
            if let [seed] = seeds {
                tally.fail(*seed, &errors);
                return Ok(());
            }
            // A crash of rustc names no file, which makes every program a suspect.
            let is_named = |seed: &u64| errors.contains(&format!("seed_{seed}.rs"));
            let (suspects, others): (Vec<u64>, Vec<u64>) =
                seeds.iter().partition(|seed| is_named(seed) || !seeds.iter().any(is_named));
            suspects.iter().try_for_each(|&seed| self.test(&[seed], tally))?;
            return if others.is_empty() { Ok(()) } else { self.test(&others, tally) };
        }
        let Some(export) = &self.export else { return tally.run(&executable, seeds) };
        fs::copy(&executable, export.join(format!("batch_{}{EXE_SUFFIX}", seeds[0])))?;
        tally.programs += seeds.len();
        Ok(())
    }

    /// The inner error is what rustc printed.
    fn build(&self, seeds: &[u64], executable: &Path) -> io::Result<Result<(), String>> {
        let (mut modules, mut programs) = (String::new(), String::new());
        for seed in seeds {
            fs::write(self.folder.join(format!("seed_{seed}.rs")), generate::program(*seed))?;
            modules += &format!("mod seed_{seed};\n");
            programs += &format!("seed_{seed}::PROGRAM, ");
        }
        let main = self.folder.join("main.rs");
        let call = format!("acc_fuzz::subject::compare(&[{programs}])");
        fs::write(&main, format!("{modules}\nfn main() -> std::process::ExitCode {{\n    {call}\n}}\n"))?;

        let mut rustc = tool(env::var_os("RUSTC").unwrap_or("rustc".into()));
        rustc.args(["--edition=2024", "--cap-lints=allow", "-o"]).args([executable, &main]);
        rustc.args(self.is_release.then_some("-Copt-level=3"));
        rustc.args(self.export.is_some().then_some("-Cstrip=symbols"));
        rustc.arg("-L").arg(format!("dependency={}", self.libraries.join("deps").display()));
        for name in ["acc", "acc_fuzz"] {
            rustc.arg("--extern").arg(format!("{name}={}", self.libraries.join(format!("lib{name}.rlib")).display()));
        }
        let output = rustc.output()?;
        Ok(if output.status.success() { Ok(()) } else { Err(String::from_utf8_lossy(&output.stderr).into_owned()) })
    }
}

fn tool(path: std::ffi::OsString) -> Command {
    let mut command = Command::new(path);
    command.current_dir(env!("CARGO_MANIFEST_DIR"));
    command
}
