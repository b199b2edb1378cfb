"""Rewrites a module interface of Linux's standard library for a target with no Float80: retarget.py TRIPLE <IN >OUT"""

import re
import sys

INLINING = " -target-min-inlining-version min"
REPLACEMENTS = {
    " -static ": " ",
    INLINING: f"{INLINING} -disable-availability-checking",
    "CLongDouble = Swift.Float80": "CLongDouble = Swift.Double",
    "Builtin.fptrunc_FPIEEE80_FPIEEE64(value)": "value",
    "Float16(Float80(value))": "Float16(Double(value))",
}
# Interoperation with Objective-C wants this type to exist.
AUTORELEASING_POINTER = """
@frozen public struct AutoreleasingUnsafeMutablePointer<Pointee> { public let _rawValue: Builtin.RawPointer }
"""


def without_float80(text: str) -> str:
    kept: list[str] = []
    depth = 0
    for line in text.split("\n"):
        code = re.sub(r'"(\\.|[^"\\])*"', "", line)
        opened = code.count("{") - code.count("}")
        if depth:
            depth += opened
        elif re.search(r"Float80|FPIEEE80", code) and re.search(r"\b(func|init|extension|struct)\b", code):
            depth = max(0, opened)
            # The declaration's attributes stand on the lines before it.
            while kept and re.fullmatch(r"\s*@\w+(\(.*\))?", kept[-1]):
                kept.pop()
        else:
            kept.append(line.replace("FPIEEE80", "FPIEEE64"))
    return "\n".join(kept)


def retarget(text: str, triple: str) -> str:
    text = re.sub(r"\w+-unknown-linux-gnu", triple, text)
    for old, new in REPLACEMENTS.items():
        text = text.replace(old, new)
    text = re.sub(
        r"(_MaxBuiltinFloatType =|_builtinFloatLiteral value:) Builtin.FPIEEE80", r"\1 Builtin.FPIEEE64", text
    )
    text = re.sub(r"(?s)#if [^\n]*arch\(i386\)[^\n]*\n.*?#endif\n", "", text)
    text = re.sub(r"@backDeployed\(.*\)\n", "", text)
    return without_float80(text) + (AUTORELEASING_POINTER if "-module-name Swift\n" in text else "")


if __name__ == "__main__":
    sys.stdout.write(retarget(sys.stdin.read(), sys.argv[1]))
