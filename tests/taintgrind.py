"""Runs taintgrind, parses both layouts of its trace, and checks that a trace holds together."""
import dataclasses
import operator
import re

from harness import BUILD
from taint import line_of

TAINTGRIND = BUILD / "taintgrind"
LOCATION = re.compile(r"0x([0-9A-F]+)(?:: (.+?)(?: \((?:in .+|(.+):(\d+))\))?)?")
NUMBER = re.compile(r"0x(0|[1-9a-f][0-9a-f]*)")
NAME = re.compile(r"\b[tr]\d+_\d+\b")


@dataclasses.dataclass
class Line:
    """fields leaves out the location. The properties other than flow are for the classic layout."""

    address: int
    function: str
    file: str
    number: int
    fields: list

    statement = property(lambda self: self.fields[0])
    value = property(lambda self: int(self.fields[1], 16))
    mask = property(lambda self: int(self.fields[2], 16))
    flow = property(lambda self: self.fields[-1])

    @property
    def shape(self):
        """The fields, with t and r in place of numbered names."""
        return " | ".join(NAME.sub(lambda name: name[0][0], field) for field in self.fields)


class Trace(list):
    """The lines of a log. All but the trace and Valgrind's prefixed messages is in `others`."""

    def __init__(self, log, result=None):
        self.result, self.others = result, []
        for text in log.split("\n")[:-1]:
            if text.startswith("0x"):
                self.append(self._parse(text))
            elif not re.match(r"==\d+== ", text):
                self.others.append(text)

    @staticmethod
    def _parse(text):
        location, *fields = text.split(" | ")
        match = LOCATION.fullmatch(location)
        assert match and fields, text
        return Line(int(match[1], 16), match[2], match[3], int(match[4] or 0), fields)

    def at(self, marker):
        """What the line of traced.c with this comment printed."""
        number = line_of("traced", f"/* {marker} */")
        return [line for line in self if line.number == number and line.file.endswith("traced.c")]

    def shapes(self, marker):
        return [line.shape for line in self.at(marker)]

    def having(self, marker, pattern):
        return [line for line in self.at(marker) if re.fullmatch(pattern, line.shape)]


def run_taintgrind(weir, *arguments, status=0, **keywords):
    result = weir.bare(TAINTGRIND, *arguments, **keywords)
    assert result.status == status, result.stderr[-2000:]
    return Trace(result.stderr, result)


def check_names(trace):
    """In either layout, no name is made twice, and taint comes only from names made earlier."""
    made = set()
    for line in trace:
        destination, arrow, sources = line.flow.replace("*", "").partition(" <-")
        used = set(NAME.findall(sources)) - {destination} if arrow else NAME.findall(destination)
        assert made.issuperset(used) and (sources or not arrow), line
        if arrow and NAME.fullmatch(destination):
            assert destination not in made, line
            made.add(destination)


BINARY = {"Add": operator.add, "Sub": operator.sub, "And": operator.and_, "Or": operator.or_,
          "Xor": operator.xor, "Mul": operator.mul, "Shl": operator.lshift, "Shr": operator.rshift,
          "CmpEQ": operator.eq, "CmpNE": operator.ne}


def _recompute(words, values):
    """The value of a statement's right side; None if it needs more than is known."""
    operands = [int(word, 16) if word.startswith("0x") else values.get(word) for word in words[1:]]
    if len(words) == 1:
        return int(words[0], 16) if NUMBER.fullmatch(words[0]) else values.get(words[0])
    if None in operands:
        return None
    if match := re.fullmatch(r"([A-Za-z]+)(8|16|32|64)", words[0]):
        # VEX leaves a shift by the width or more undefined, and then discards the result.
        if match[1] in BINARY and not (match[1][:2] == "Sh" and operands[1] >= int(match[2])):
            return int(BINARY[match[1]](*operands)) % 2 ** int(match[2])
    if match := re.fullmatch(r"\d+U?to(\d+)", words[0]):
        return operands[0] % 2 ** int(match[1])
    return None


def check_classic(trace):
    """Checks the form of each line, and redoes its arithmetic. Returns how many were redone."""
    check_names(trace)
    values, redone = {}, 0
    for line in trace:
        assert len(line.fields) == 4, line
        assert NUMBER.fullmatch(line.fields[1]) and NUMBER.fullmatch(line.fields[2]), line
        assert line.flow or not line.mask, line
        left, _, right = line.statement.partition(" = ")
        expected = _recompute(right.split(), values) if right else values.get(left.split()[1])
        if expected is not None:
            assert line.value == expected, line
            redone += 1
        if NAME.fullmatch(left):
            assert left not in values, line
            values[left] = line.value
    return redone
