"""taintgrind --smt2=yes, with real solvers reading what it writes."""
import gzip
import re

import pytest

from harness import SANITIZED, require
from taintgrind import TAINTGRIND

pytestmark = pytest.mark.skipif(SANITIZED, reason="the engine is never sanitized")

QUERY = re.compile(r"(?s)\(push 1\).*?\(pop 1\)\n")


def script_of(weir, *arguments, **keywords):
    require("z3")
    assert weir.bare(TAINTGRIND, "-q", "--smt2=yes", "--log-file=log", *arguments,
                     **keywords).stderr == ""
    return (weir.workspace / "log").read_text()


def models(weir, script, prefix):
    """For each query that has an answer, the bytes in the order of their names."""
    output = weir.bare("z3", "-in", input=script).stdout
    assert "error" not in output
    return [bytes(int(value, 16) for _, value in sorted(
        re.findall(rf"define-fun {prefix}(\d+) .*\n *#x(..)", model)))
        for model in re.split(r"(?m)^sat$", output)[1:]]


def test_taintgrinds_own_pipeline_gives_its_two_answers(weir, programs):
    require("z3", "valgrind")
    result = weir.bare("sh", "-c", """
        valgrind --tool=taintgrind --smt2=yes "$0" 2>&1 >/dev/null | grep -v "==" |
            tee sign32.smt2 >&2
        z3 sign32.smt2 | grep -A 1 myint""", programs("sign", "-O0"),
                       env={"VALGRIND_LIB": weir.run("taint", "--engine-dir").stdout.strip()})
    values = re.findall(r"\(define-fun myint(\d) \(\) \(_ BitVec 8\)\n +#x(..)\)", result.stdout)
    zero, negative = (bytes(int(value, 16) for _, value in sorted(model))
                      for model in (values[:4], values[4:]))
    assert (zero, negative) == (bytes(4), b"\0\0\0\x80")


def test_an_address_gets_a_query_and_an_unnamed_byte_is_byte0(weir, programs):
    script = script_of(weir, programs("sign", "-O0"), "text")
    assert re.search(r"; address at .*sign\.c:20", script)
    (other,) = models(weir, script, "byte")
    assert len(other) == 1 and other != b"\0"


def test_words_are_little_endian_for_z3_and_cvc5(weir, programs):
    require("cvc5")
    script = script_of(weir, "--taint-stdin=yes", programs("steered", "-O0"), "numbers",
                       input="abcd")
    assert models(weir, script, "read") == [b"\x44\x33\x22\x11"]
    assert "read0 () (_ BitVec 8) #b01000100" in weir.bare(
        "cvc5", "--incremental", "--lang=smt2", input=script).stdout


@pytest.mark.parametrize("command, data", [
    (["gzip", "-dc"], gzip.compress(b"weir, weir\n", mtime=0)),
    (["sort", "-n"], b"30 b\n-4 a\n200\n"),
    (["sed", "s/[0-9]*x/y/"], b"a12x b\n"),
], ids=["gzip", "sort", "sed"])
def test_a_path_formula_is_true_of_its_input_and_not_of_any(weir, command, data):
    (weir.workspace / "input").write_bytes(data)
    script = QUERY.sub("", script_of(weir, f"--file-filter={weir.workspace}/input", *command,
                                     "input", env={"LC_ALL": "C"}))

    def verdict(values):
        pinned = re.sub(r"\(declare-fun read(\d+) .*",
                        lambda match: f"(define-fun read{match[1]} () (_ BitVec 8) "
                                      f"#x{values[int(match[1])]:02x})", script)
        return weir.bare("z3", "-in", input=pinned.partition("\n")[2] + "(check-sat)").stdout

    assert (verdict(data), verdict(b"\n" * len(data))) == ("sat\n", "unsat\n")


def test_the_script_says_where_the_cap_was_reached(weir, programs):
    script = script_of(weir, "--taint-stdin=yes", "--formula-memory=1", programs("steered", "-O0"),
                       "churn", input="abcdefgh")
    assert "; the formulas reached their cap of 1 MiB" in script
    assert models(weir, script, "read") == [b"E"]
