"""Runs the unit tests and pytest on both builds, and prints one total. Started by ./dev test."""

import os
import shutil
import subprocess
import sys
from collections import Counter
from pathlib import Path
from xml.etree import ElementTree

Tally = Counter[str]

OPTIMISED = Path("build").resolve()
SANITIZED = Path("build-sanitized").resolve()
# tests/sanitizer_options.c sends the reports here.
SANITIZER_REPORTS = SANITIZED / "sanitizer-reports"
WORKERS = len(os.sched_getaffinity(0)) + 1  # since tests also wait
PYTEST = [sys.executable, "-m", "pytest", "-q", "-rfEs", f"-n{WORKERS}", "--dist=loadgroup",
          "-c", "tests/pytest.ini", "--rootdir=.", "-o", "testpaths=tests"]
PYTEST_SELECTED_NOTHING = 5


def verdict(case: ElementTree.Element) -> str:
    tags = {child.tag for child in case}
    if tags & {"failure", "error"}:
        return "failed"
    return "skipped" if "skipped" in tags else "passed"


def run_suite(command: list[str], results: Path, environment: dict[str, str]) -> Tally:
    """Runs a command that writes JUnit XML to `results`, and counts the verdicts."""
    results.unlink(missing_ok=True)
    status = subprocess.run(command, env=os.environ | environment).returncode
    tally: Tally = Counter()
    if results.exists():
        tally.update(map(verdict, ElementTree.parse(results).iter("testcase")))
    if status not in (0, PYTEST_SELECTED_NOTHING) and not tally["failed"]:
        tally["failed"] = 1  # the runner itself broke
    return tally


def run_units(build: Path) -> Tally:
    print(f"== unit tests in {build.name}/", flush=True)
    command = ["meson", "test", "-C", str(build), "--print-errorlogs"]
    return run_suite(command, build / "meson-logs/testlog.junit.xml", {})


def run_pytest(build: Path, arguments: list[str]) -> Tally:
    print(f"== pytest on {build.name}/", flush=True)
    results = build / "pytest.xml"
    command = [*PYTEST, f"--junitxml={results}"]
    environment = {"WEIR_BUILD_DIR": str(build)}
    if build == SANITIZED:
        environment["WEIR_SANITIZED"] = "1"
        command.append("--deselect=tests/test_install.py")  # these make their own builds
    return run_suite(command + arguments, results, environment)


def clear_sanitizer_reports() -> None:
    shutil.rmtree(SANITIZER_REPORTS, ignore_errors=True)
    SANITIZER_REPORTS.mkdir()
    SANITIZER_REPORTS.chmod(0o1777)  # some tests run weir as another user


def show_sanitizer_reports() -> Tally:
    reports = sorted(SANITIZER_REPORTS.iterdir())
    for report in reports:
        print(f"== {report}\n{report.read_text(errors='replace')}")
    return Counter(failed=len(reports))


def main(arguments: list[str]) -> int:
    clear_sanitizer_reports()
    total: Tally = Counter()
    for build in (OPTIMISED, SANITIZED):
        total += run_units(build) + run_pytest(build, arguments)
    total += show_sanitizer_reports()

    print(f"{total['passed']} passed, {total['failed']} failed, {total['skipped']} skipped")
    return 1 if total["failed"] or not total["passed"] else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
