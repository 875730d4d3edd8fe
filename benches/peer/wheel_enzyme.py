"""Run the Enzyme inside the enzyme-ad 0.0.16 wheel on a module of LLVM 22 text IR.

The wheel's `compile_to_llvm` links the module to a C++ stub, makes every function internal, runs LLVM 24's
default<O3> with Enzyme's standard hooks and prints the result. This script keeps the public functions alive, gives
them their linkage back and translates between the two versions' syntax. It works by pattern, not by parsing.
"""

import argparse
import re
import struct
from collections.abc import Callable
from pathlib import Path

import enzyme_call  # type: ignore[import-not-found]

NAME = r'@(?:"[^"]*"|[-\w.$]+)'
STRING = r'"[^"]*"'
WORD_END = r"(?![-\w.$])"
METADATA_UP_TO_FIRST_OPERAND = rf"(!\d+) = (?:distinct )?!\{{(?:!\d+|!{STRING})"
FLOAT_TYPES = ("half", "bfloat", "float", "double", "x86_fp80", "fp128")
FLOAT_LITERAL = r"f0x[0-9A-Fa-f]+|[-+](?:inf|qnan)|[-+]?\d+\.\d+(?:e[-+]?\d+)?"
LOCAL_LINKAGES = {"internal", "private", "linkonce", "linkonce_odr", "available_externally"}
LINKAGE_AND_VISIBILITY = {"weak", "weak_odr", "dso_local", "hidden", "protected"}

# The wheel wraps a function of ours, the stub, in one of its own called `entry`.
STUB = "wheel_stub"
ENTRY = "@entry"
RENAMED_ENTRY = "@wheel.user.entry"

# The linkage and visibility words of each public function, by name.
Linkages = dict[str, list[str]]


def main() -> None:
    """Differentiate the module that the command line names."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("input", type=Path)
    parser.add_argument("output", type=Path)
    parser.add_argument("resource_dir", help="clang's resource directory, for the wheel's C++ stub")
    args = parser.parse_args()

    ir = args.input.read_text()
    ir = add_domain_flags(move_noinline_to_calls(rename(ir, ENTRY, RENAMED_ENTRY)))
    public = public_functions(ir)
    ir = run_wheel(keep_alive(ir, list(public)), args.output, args.resource_dir)
    ir = rename(restore_linkage(ir, public), RENAMED_ENTRY, ENTRY)
    args.output.write_text(to_llvm_22(ir))


def run_wheel(ir: str, scratch: Path, resource_dir: str) -> str:
    """Differentiate and optimise `ir`; the wheel can only hand the result over in a file, `scratch`."""
    found = re.search(r'^target triple = "(.*)"', ir, re.MULTILINE)
    triple = found[1] if found else "x86_64-pc-linux-gnu"
    flags = ("-resource-dir", resource_dir, "-fgnuc-version=4.2.1", "-triple", triple)
    ir += f"\ndefine void @{STUB}(ptr %a, ptr %b, ptr %c, ptr %d, ptr %e, ptr %f) {{ ret void }}\n"
    enzyme_call.compile_to_llvm(str(scratch), ir, STUB, [], [], flags, enzyme_call.Language.LLVM, False, "")
    return re.sub(rf"^define [^\n]*{ENTRY}\(.*?^}}\n", "", scratch.read_text(), flags=re.MULTILINE | re.DOTALL)


def replace_outside_strings(pattern: str, replace: Callable[[str], str], ir: str) -> str:
    """Replace each match of `pattern` that is not inside a string literal."""
    return re.sub(f"{STRING}|{pattern}", lambda m: m[0] if m[0].startswith('"') else replace(m[0]), ir)


def rename(ir: str, old: str, new: str) -> str:
    """Rename a global."""
    return replace_outside_strings(re.escape(old) + WORD_END, lambda _: new, ir)


def move_noinline_to_calls(ir: str) -> str:
    """Mark calls instead of functions: the wheel aborts when its alwaysinline derivative inherits noinline."""
    groups = set()
    for group in re.finditer(r"^attributes (#\d+) = .*\bnoinline\b.*$", ir, re.MULTILINE):
        if re.search(rf"^define .* {group[1]}\b", ir, re.MULTILINE):
            groups.add(group[1])
            # An attribute group may not be empty.
            stripped = re.sub(r" (?:noinline|optnone)\b", "", group[0]).replace("{ }", '{ "wheel" }')
            ir = ir.replace(group[0], stripped)
    definitions = re.findall(rf"^define [^@\n]*({NAME})\(.* (#\d+)", ir, re.MULTILINE)
    callees = {name for name, group in definitions if group in groups}
    call = rf"^  (?:\S+ = )?(?:\w*tail )?(?:call|invoke) [^@\n]*({NAME})\(.*\)"
    return re.sub(call, lambda m: f"{m[0]} noinline" if m[1] in callees else m[0], ir, flags=re.MULTILINE)


def add_domain_flags(ir: str) -> str:
    """Give alias-scope domains the second operand that LLVM 24 wants; it does not upgrade text IR."""
    nodes = re.findall(r"^(!\d+) = (?:distinct )?!\{(.*)\}$", ir, re.MULTILINE)
    operands = {node: text.split(", ") for node, text in nodes}
    scope_lists = set(re.findall(r"(?:!alias\.scope |!noalias |scope\.decl\(metadata )(!\d+)", ir))
    domains = {operands[scope][1] for scopes in scope_lists for scope in operands[scopes] if scope}
    return re.sub(
        f"^{METADATA_UP_TO_FIRST_OPERAND}",
        lambda m: f"{m[0]}, i1 false" if m[1] in domains else m[0],
        ir,
        flags=re.MULTILINE,
    )


def public_functions(ir: str) -> Linkages:
    """Find the functions that other object files can call."""
    return {
        name: [word for word in words.split() if word in LINKAGE_AND_VISIBILITY]
        for words, name in re.findall(rf"^define ([^@\n]*)({NAME})\(", ir, re.MULTILINE)
        if LOCAL_LINKAGES.isdisjoint(words.split())
    }


def keep_alive(ir: str, names: list[str]) -> str:
    """Add `names` to llvm.compiler.used, so that they outlive being made internal."""
    used = [f"ptr {name}" for name in names]
    if old := re.search(r"^@llvm\.compiler\.used = .*?\] \[(.*)\], section.*$", ir, re.MULTILINE):
        used += old[1].split(", ")
        ir = ir.replace(old[0], "")
    if not used:
        return ir
    array = f"[{len(used)} x ptr] [{', '.join(used)}]"
    return f'{ir}\n@llvm.compiler.used = appending global {array}, section "llvm.metadata"\n'


def restore_linkage(ir: str, public: Linkages) -> str:
    """Make the functions of `public` public again."""
    return re.sub(
        rf"^define internal ([^@\n]*({NAME})\()",
        lambda m: " ".join(["define", *public[m[2]], m[1]]) if m[2] in public else m[0],
        ir,
        flags=re.MULTILINE,
    )


def to_llvm_22(ir: str) -> str:
    """Rewrite the LLVM 24 syntax that LLVM 22 cannot read."""
    domain = rf"^({METADATA_UP_TO_FIRST_OPERAND}), i1 (?:true|false)(?P<name>, !{STRING})?\}}$"
    ir = re.sub(domain, r"\1\g<name>}", ir, flags=re.MULTILINE)
    ir = re.sub(r"\btarget_mem: (\w+)", r"target_mem0: \1, target_mem1: \1", ir)
    lines = ir.split("\n")
    return "\n".join(line if line.startswith((";", "source_filename")) else exact_literals(line) for line in lines)


def exact_literals(line: str) -> str:
    """Rewrite each float literal of a line, taking its type from the last float type before it."""
    float_type = "double"

    def rewrite(token: str) -> str:
        nonlocal float_type
        if token in FLOAT_TYPES:
            float_type = token
            return token
        return exact_literal(token, float_type)

    tokens = "|".join([*FLOAT_TYPES, FLOAT_LITERAL])
    return replace_outside_strings(rf"(?<![-\w.$%@!])(?:{tokens}){WORD_END}", rewrite, line)


def exact_literal(literal: str, float_type: str) -> str:
    """Spell a literal in LLVM 22's hexadecimal; LLVM 24 also prints f0x..., inf, qnan and rounded decimals."""
    if literal.startswith("f0x"):
        digits = literal.removeprefix("f0x")
        if len(digits) == 8:
            return hex_double(struct.unpack(">f", bytes.fromhex(digits))[0])
        if len(digits) == 32:
            return f"0xL{digits[16:]}{digits[:16]}"
        prefix = {4: "0xR" if float_type == "bfloat" else "0xH", 16: "0x", 20: "0xK"}[len(digits)]
        return prefix + digits
    value = float(literal.replace("qnan", "nan"))
    if float_type == "double":
        return hex_double(value)
    if float_type == "float":
        return hex_double(struct.unpack("f", struct.pack("f", value))[0])
    raise ValueError(f"cannot rewrite the {float_type} literal {literal}")


def hex_double(value: float) -> str:
    """Spell the bits of a double, which is how LLVM 22 writes a float too."""
    return "0x" + struct.pack(">d", value).hex().upper()


if __name__ == "__main__":
    main()
