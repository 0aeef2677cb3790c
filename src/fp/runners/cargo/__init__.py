"""`cargo test` and nextest."""

from fp.runners.runner import SELECTS, SILENCES, Runner, RunOption

_HARMLESS = r"""
    -[DWAF][ ]?[\w:-]+ | --(deny|warn|allow|cap-lints|remap-path-prefix)[ =]\S+ | -L[ ]?\S+
    | -C[ ]?(target-cpu|linker|link-args?|debuginfo|split-debuginfo|codegen-units|force-frame-pointers|strip)=\S+
"""

RUNNER = Runner(
    "cargo test",
    "rust",
    command=r"cargo( \+\S+)? (test|t|nextest)",
    closing_line=r"test result: |\s+Summary \[.* tests? run",
    variables={
        "RUSTFLAGS|RUSTDOCFLAGS|CARGO_*_RUSTFLAGS": RunOption(SELECTS, "rust", _HARMLESS),
        "CARGO_TARGET_*_RUNNER": RunOption("runs in place of each test binary", "rust"),
        "NEXTEST_PROFILE": RunOption(SELECTS, "rust"),
        "NEXTEST_RETRIES": RunOption(SILENCES, "rust", "0"),
        "NEXTEST_NO_TESTS": RunOption(SILENCES, "rust", "fail"),
    },
)
