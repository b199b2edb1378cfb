"""Runs each test of a built test program in a process of its own, several at a time.

The tests' sandbox holds a lock on its whole process, so threads would gain nothing. Each result is added to the tally
as a line that starts with passed, failed or skipped. TEST_JOBS sets the number of processes, and TEST_SECONDS the time
after which a test counts as hung.
"""

import argparse
import json
import math
import os
import re
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor, as_completed
from dataclasses import dataclass
from pathlib import Path

SLOW_TESTS = Path(__file__).parent.parent / "Tests" / "slow-tests"
LONGEST_SECONDS = float(os.environ.get("TEST_SECONDS") or 1800)


@dataclass
class Result:
    test: str
    verdict: str
    seconds: float
    output: str


def is_slow(test: str) -> bool:
    patterns = [line for line in SLOW_TESTS.read_text().splitlines() if line and not line.startswith("#")]
    return any(re.search(pattern, test) for pattern in patterns)


def list_tests(program: list[str]) -> list[str]:
    listing = subprocess.run([*program, "--list-tests"], check=True, stdout=subprocess.PIPE, text=True)
    return listing.stdout.split()


def run(program: list[str], test: str) -> Result:
    start = time.monotonic()
    try:
        ended = subprocess.run(
            [*program, "--no-parallel", "--filter", f"^{re.escape(test)}"],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            errors="replace",
            timeout=LONGEST_SECONDS,
        )
    except subprocess.TimeoutExpired as hung:
        output = (hung.stdout or b"").decode(errors="replace")
        return Result(test, "failed", hung.timeout, f"{output}It was ended after {hung.timeout:g} s.")
    # A status of 0 is not enough: the test may have made its process exit early.
    if ended.returncode != 0 or not re.search(r"Test run with [1-9].* passed", ended.stdout):
        verdict = "failed"
    elif re.search(r"^\S+ (Test|Suite) (?!case ).* skipped", ended.stdout, re.MULTILINE):
        verdict = "skipped"
    else:
        verdict = "passed"
    return Result(test, verdict, time.monotonic() - start, f"{ended.stdout}Exit status: {ended.returncode}")


def report(result: Result, tally: Path) -> None:
    line = f"{result.verdict} {result.test.partition('.')[2]}"
    if result.verdict == "failed":
        print(result.output)
    print(f"{result.seconds:6.1f} s  {line}", flush=True)
    with tally.open("a") as file:
        print(line, file=file)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tally", type=Path, required=True)
    parser.add_argument("--times", type=Path, required=True, help="where each test's last duration is kept")
    parser.add_argument("--only", default="", help="a regular expression")
    parser.add_argument("--quick", action="store_true", help="leave out the slow tests")
    parser.add_argument("program", nargs="+")
    options = parser.parse_args()
    program = options.program + (["--testing-library", "swift-testing"] if sys.platform == "linux" else [])

    tests = [test for test in list_tests(program) if re.search(options.only, test)]
    tests = [test for test in tests if not (options.quick and is_slow(test))]
    if not tests:
        sys.exit(f"No test's name matches {options.only!r}. `swift test list` prints the names.")

    # The longest go first, so that no processor waits for one at the end.
    times: dict[str, float] = json.loads(options.times.read_text()) if options.times.exists() else {}
    tests.sort(key=lambda test: -times.get(test, math.inf))
    pool = ThreadPoolExecutor(int(os.environ.get("TEST_JOBS") or os.cpu_count() or 1))
    try:
        for future in as_completed([pool.submit(run, program, test) for test in tests]):
            result = future.result()
            report(result, options.tally)
            times[result.test] = result.seconds
    finally:
        pool.shutdown(cancel_futures=True)
    options.times.write_text(json.dumps(times, indent=1))


if __name__ == "__main__":
    main()
