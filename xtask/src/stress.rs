//! Valid IR that no front end would write, under hooks of both modes. It must give a derivative or an ordinary error.
//!
//! The IR comes from `llvm-stress` or from a generated program, and is then changed at random. It is never run.

use std::fs;
use std::path::Path;

use anyhow::{Result, ensure};
use fastrand::Rng;

use crate::differential::Batch;
use crate::{CommandExt, DistTree, Host, Language, Source, Tool, describe, has_crashed, with_timeout};

const MUTATIONS: usize = 12;
const HOOKS: [&str; 2] = ["__enzyme_fwddiff", "__enzyme_autodiff"];

/// A word may become another of its group.
const GROUPS: &[&[&str]] = &[
    &["fadd", "fsub", "fmul", "fdiv", "frem"],
    &["add", "sub", "mul", "sdiv", "udiv", "urem", "srem", "shl", "lshr", "ashr", "and", "or", "xor"],
    &["eq", "ne", "slt", "sle", "sgt", "sge", "ult", "ule", "ugt", "uge"],
    &["oeq", "one", "olt", "ole", "ogt", "oge", "ord", "uno", "ueq", "une"],
    &["sext", "zext"],
    &["sitofp", "uitofp", "bitcast"],
    &["fptosi", "fptoui", "bitcast"],
    &["load", "load volatile"],
    &["store", "store volatile"],
    &["double,", "float,", "i8,", "ptr,", "{ i32, double },", "[0 x float],", "x86_fp80,", "<3 x double>,"],
];
const INTEGERS: &[&str] = &["0", "1", "-1", "3", "127", "2147483647", "-2147483648", "-9223372036854775808"];
const ANY_TYPE: &[&str] = &["poison", "undef", "zeroinitializer"];

pub enum Outcome {
    Differentiated,
    Refused,
    /// With the command and its output.
    Crashed(String),
}

/// One outcome for each mode. The files stay in `folder`.
pub fn check(tree: &DistTree, seed: u32, folder: &Path) -> Result<Vec<Outcome>> {
    let mut rng = Rng::with_seed(seed.into());
    let original = if seed % 4 < 2 { random_ir(tree, seed, &mut rng)? } else { compiled_ir(tree, seed, folder)? };
    let mutated = mutate(tree, original, &mut rng, &folder.join("mutant.ll"))?;
    let in_mode = |(hook, other): (&str, &str)| {
        let file = folder.join(format!("{}.ll", hook.trim_start_matches('_')));
        fs::write(&file, mutated.replace(other, &other.replace("enzyme", "idle")))?;
        let mut opt = tree.toolchain.command(Tool::Opt);
        opt.arg(file).arg(tree.load_flag(Host::Opt)).args(["-passes=enzyme", "-disable-output"]);
        let output = with_timeout(&opt).capture()?;
        Ok(match output.status.success() {
            true => Outcome::Differentiated,
            false if has_crashed(&output) || !String::from_utf8_lossy(&output.stderr).contains("ferrozyme: ") => {
                Outcome::Crashed(describe(&opt, &output))
            }
            false => Outcome::Refused,
        })
    };
    HOOKS.into_iter().zip(HOOKS.into_iter().rev()).map(in_mode).collect()
}

fn random_ir(tree: &DistTree, seed: u32, rng: &mut Rng) -> Result<String> {
    let mut stress = tree.toolchain.command(Tool::LlvmStress);
    stress.args([format!("-seed={seed}"), format!("-size={}", rng.u32(10..200))]);
    let mut text = enlivened(&stress.read()?.replace(&format!("autogen_SD{seed}"), "kernel"));
    let mut arguments = String::new();
    for pointer in ["a", "b", "c"] {
        arguments += &match rng.u8(0..4) {
            0 => format!("metadata !\"enzyme_const\", ptr %{pointer}, "),
            _ => format!("ptr %{pointer}, ptr %d{pointer}, "),
        };
    }
    for hook in HOOKS {
        text += &format!(
            "\ndeclare void @{hook}(...)\n\
             define void @call{}(ptr %a, ptr %da, ptr %b, ptr %db, ptr %c, ptr %dc, i32 %i, i64 %j, i8 %k) {{\n  \
             call void (...) @{hook}(ptr @kernel, {arguments}i32 %i, i64 %j, i8 %k)\n  ret void\n}}\n",
            hook.replace("__enzyme", "")
        );
    }
    Ok(text)
}

/// Most operands of `llvm-stress` are constants, which leaves nothing to differentiate. Here floats come from the
/// arguments instead, loops can end, lanes are in range, and each result of arithmetic is stored.
fn enlivened(text: &str) -> String {
    let vectors = ["float", "double"].map(|float| [1, 2, 4, 8, 16].map(|lanes| format!("<{lanes} x {float}>")));
    let types = [vectors.as_flattened(), &["float".into(), "double".into()]].concat();
    let mut lines = Vec::new();
    for (number, line) in text.lines().enumerate() {
        let mut line = line.replace("select i1 true", "select i1 %flag").replace("select i1 false", "select i1 %flag");
        if let Some((_, targets)) = line.split_once(',').filter(|_| line.starts_with("  br i1")) {
            lines.push(format!("  %way{number} = load volatile i1, ptr @way"));
            line = format!("  br i1 %way{number},{targets}");
        }
        if let Some((start, _)) = line.rsplit_once(", i32 ").filter(|_| line.contains("element ")) {
            line = format!("{start}, i32 0");
        }
        let mut additions = Vec::from_iter((line == "BB:").then(|| "  %flag = trunc i8 %5 to i1".to_owned()));
        for (index, ty) in types.iter().enumerate() {
            let constant = line.split_once(&format!(" {ty} ")).and_then(|(_, rest)| rest.split([',', ' ']).next());
            if let Some(constant) =
                constant.filter(|it| it.starts_with(['0', 'z']) && !line.contains(&format!("<{ty} ")))
            {
                line = line.replace(&format!(" {ty} {constant}"), &format!(" {ty} %input{index}"));
            }
            let result = line.trim().split_once(" = ");
            let is_of_type = |rest: &str| rest.split_once(' ').is_some_and(|(_, operands)| operands.starts_with(ty));
            if line == "BB:" {
                additions.push(format!("  %at{index} = getelementptr [128 x i8], ptr %1, i32 {index}"));
                additions.push(format!("  %input{index} = load {ty}, ptr %at{index}"));
            } else if let Some((name, _)) = result.filter(|(name, rest)| is_same_typed(name) && is_of_type(rest)) {
                additions.push(format!("  store {ty} {name}, ptr %at{index}"));
            }
        }
        lines.push(line);
        lines.extend(additions);
    }
    lines.join("\n") + "\n@way = external global i1\n"
}

/// By the names of `llvm-stress`, whether a result has the type that follows its opcode.
fn is_same_typed(name: &str) -> bool {
    matches!(name.trim_end_matches(|it: char| it.is_ascii_digit()), "%B" | "%I" | "%L" | "%Shuff")
}

fn compiled_ir(tree: &DistTree, seed: u32, folder: &Path) -> Result<String> {
    let mut batch = Batch::generate(seed..seed + 1).remove(0);
    batch.programs[0].second_order = false;
    let path = folder.join(if batch.language == Language::Fortran { "program.f90" } else { "program.c" });
    fs::write(&path, batch.text())?;
    let level = format!("-O{}", seed / 4 % 3);
    tree.compile(&Source::read(&path)?, folder).args([&level, "-w", "-S", "-emit-llvm", "-o", "-"]).read()
}

/// Keeps those of a few changes to the primal's instructions that the verifier accepts.
fn mutate(tree: &DistTree, text: String, rng: &mut Rng, trial: &Path) -> Result<String> {
    let is_valid = |lines: &[String]| {
        fs::write(trial, lines.join("\n"))?;
        let output = tree.toolchain.command(Tool::LlvmAs).arg(trial).arg("-disable-output").capture()?;
        anyhow::Ok(output.status.success())
    };
    let mut lines: Vec<String> = text.lines().map(String::from).collect();
    ensure!(is_valid(&lines)?, "{} is invalid before any change", trial.display());

    // Each instruction's line, and the line that opens its function.
    let (mut sites, mut start) = (Vec::new(), None);
    for (number, line) in lines.iter().enumerate() {
        if line.starts_with("define") {
            start = (line.contains("kernel") || line.contains("callee")).then_some(number);
        }
        sites.extend(start.filter(|_| line.starts_with("  ")).map(|start| (number, start)));
    }
    for _ in 0..MUTATIONS {
        let (number, start) = sites[rng.usize(..sites.len())];
        let mut mutant = lines.clone();
        mutant[number] = changed(&lines[number], &lines[start..number].join(" "), rng);
        if mutant != lines && is_valid(&mutant)? {
            lines = mutant;
        }
    }
    Ok(lines.join("\n"))
}

/// `line` with one word replaced, or nothing. `earlier` is the text that its function has before it.
fn changed(line: &str, earlier: &str, rng: &mut Rng) -> String {
    if rng.u8(0..20) == 0 {
        return if line.starts_with("  br") { "  unreachable" } else { "" }.into();
    }
    let bare = |word: &str| word.trim_end_matches([',', ')']).to_owned();
    let (mut words, earlier): (Vec<&str>, Vec<&str>) = (line.split(' ').collect(), earlier.split(' ').collect());
    let mut edits = Vec::new();
    for (position, pair) in words.windows(2).enumerate() {
        let (ty, word, operand) = (pair[0], pair[1], bare(pair[1]));
        let group = GROUPS.iter().find(|group| group.contains(&word));
        let mut choices: Vec<String> = group.into_iter().copied().flatten().map(ToString::to_string).collect();
        if !matches!(ty, "" | "align") && operand.starts_with(|it: char| it == '%' || it.is_ascii_digit()) {
            // A value that follows the same word mostly has the same type.
            let alike = earlier.windows(2).filter(|other| other[0] == ty && other[1].starts_with('%'));
            let mut operands: Vec<String> = alike.rev().take(24).map(|other| bare(other[1])).collect();
            operands
                .extend(ANY_TYPE.iter().chain(INTEGERS.iter().filter(|_| ty.starts_with('i'))).map(|&it| it.into()));
            choices.extend(operands.into_iter().map(|it| it + &word[operand.len()..]));
        }
        edits.extend(rng.choice(choices).map(|choice| (position + 1, choice)));
    }
    let Some((position, word)) = rng.choice(edits) else { return line.into() };
    words[position] = &word;
    words.join(" ")
}
