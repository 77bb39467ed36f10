# SPDX-License-Identifier: BSD-3-Clause
"""The words of a shell script's commands, as far as reading can tell. Nothing is run.

What only running could tell stays in its word as a hole, which names the cause.
"""

import ast
import operator
import re
from collections.abc import Callable, Iterator

from ..console import LabError

MAX_WORD = 8192
HOLE = re.compile("\0([^\0]*)\0")

_NAME = r"[A-Za-z_]\w*"
_BLANK = re.compile(r"(?:[ \t]|\\\n|#.*)*")
_HERE_DOCUMENT = re.compile(r"""<<-?[ \t]*["'\\]?(\w+)["']?(.*\n)(?s:.*?)^\t*\1$""", re.MULTILINE)
_ASSIGNMENT = re.compile(rf"({_NAME})(\+?)=(\(?)")
_OPENS = {"if", "case", "for", "while", "until", "{"}
_CLOSES = {"fi", "esac", "done", "}"}
_DIVIDES = {"else", "elif"}
_PREFIXES = {"then", "do", "export", "local", "readonly", "declare"}
_OPERATORS: dict[type, Callable[[int, int], int]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: lambda a, b: abs(a) // abs(b) * (1 if a * b >= 0 else -1),
    ast.LShift: lambda a, b: a << b % 64,
    ast.RShift: lambda a, b: a >> b % 64,
}


def _hole(cause: str) -> str:
    return "\0" + re.sub(r"[\s,=\0]+", "_", cause[:40]) + "\0"


class Script:
    def __init__(self, text: str) -> None:
        self.text, self.at = _HERE_DOCUMENT.sub(r"\2", text), 0
        self.variables: dict[str, str] = {}
        self.branches: list[dict[str, str]] = []  # the variables before each open one, loops too
        self.unsure: list[tuple[str, str]] = []  # a list, and what a branch would add to it

    def _take(self, pattern: str | re.Pattern[str]) -> re.Match[str] | None:
        match = re.compile(pattern).match(self.text, self.at)
        self.at = match.end() if match else self.at
        return match

    def _calculate(self, node: ast.expr) -> int:
        match node:
            case ast.Constant(value=int(number)):
                return number
            case ast.Name(id=name):
                return int(self.variables[name])
            case ast.BinOp(left=left, op=op, right=right):
                return _OPERATORS[type(op)](self._calculate(left), self._calculate(right))
        raise ValueError

    def _bracketed(self) -> str:
        """Up to the parenthesis that closes an open one."""
        text = self._until("()")
        while self._take(r"\("):
            text += f"({self._bracketed()}){self._until('()')}"
        self._take(r"\)")
        return text

    def _expansion(self) -> str:
        """What follows a dollar sign."""
        start = self.at - 1
        if self._take(r"\("):
            inside = self._bracketed()
            if inside.startswith("("):
                try:
                    return str(self._calculate(ast.parse(inside, mode="eval").body))
                except (ArithmeticError, KeyError, SyntaxError, ValueError):
                    pass
        elif name := self._take(rf"({_NAME}|[\d@*])|\{{(\w+)(?:\[[@*]\])?\}}"):
            if (value := self.variables.get(name[1] or name[2])) is not None:
                return value
        elif name := self._take(r"\{(\w+):?([-=?])"):
            default = self._until("}")
            self._take("}")
            if name[2] == "=" and not self.variables.get(name[1]):
                self.variables[name[1]] = default
            if name[2] != "?" or name[1] in self.variables:
                return self.variables.get(name[1]) or default
        elif self._take("{"):
            self._until("}")
            self._take("}")
        else:
            return "$"
        return _hole(self.text[start : self.at])

    def _until(self, ends: str) -> str:
        """Text up to one of `ends`, with its quotes removed and its variables filled in."""
        text = ""
        while self.at < len(self.text) and (char := self.text[self.at]) not in ends:
            self.at += 1
            if char == "$":
                text += self._expansion()
            elif char == "\\" and (escaped := self._take(r"(?s).")):
                text += escaped[0].strip("\n")
            elif char == "`" and (command := self._take("[^`]*`")):
                text += _hole(char + command[0])
            elif char == "'" and ends != '"' and (quoted := self._take("([^']*)'")):
                text += quoted[1]
            elif char == '"':
                text += self._until('"')
                if not self._take('"'):
                    raise LabError("a quotation mark is never closed; mend the script")
            else:
                text += char
            if len(text) > MAX_WORD:
                raise LabError(f"a word has over {MAX_WORD} characters; shorten it")
        return text

    def _word(self) -> str:
        return self._until(" \t\n;&|()")

    def _array(self) -> str:
        words = []
        while self._take(_BLANK) and not self._take(r"\)|\Z"):
            words += [] if self._take(r"[\n;&|(]") else [self._word()]
        return " ".join(words)

    def _enter_branch(self) -> None:
        self.branches.append(dict(self.variables))

    def _leave_branch(self, reenter: bool = False) -> None:
        """What a branch has set is known only inside it. A list keeps the items that it had."""
        if not self.branches:
            return
        before = self.branches.pop()
        for name, value in self.variables.items():
            old = before.get(name)
            if old and value.startswith((f"{old},", f"{old} ")):
                self.variables[name] = old
                self.unsure.append((old, value[len(old) + 1 :]))
            elif value != old:
                self.variables[name] = _hole(f"${name}")
        if reenter:
            self._enter_branch()

    def _command(self) -> list[str]:
        words: list[str] = []
        while self._take(_BLANK) and not self._take(r"(?=[\n;&|()])|\Z"):
            if not words and (assignment := self._take(_ASSIGNMENT)):
                name, appends, is_array = assignment.groups()
                before = self.variables.get(name, "") if appends else ""
                self.variables[name] = before + (f" {self._array()}" if is_array else self._word())
                continue
            word = self._word()
            if not words and word in _CLOSES | _DIVIDES:
                self._leave_branch(reenter=word in _DIVIDES)
            elif word in _OPENS and words[:1] in ([], ["function"]):
                self._enter_branch()
                words = []
            elif words or word not in _PREFIXES:
                words += word.split()
        return words

    def commands(self) -> Iterator[list[str]]:
        conditional = False
        while self.at < len(self.text):
            if conditional:
                self._enter_branch()
            try:
                yield self._command()
            except RecursionError:
                raise LabError("brackets are nested too deeply; simplify the script") from None
            if conditional:
                self._leave_branch()
            end = self._take(r"(?s)(&&|\|\|)(?:\s|\\\n)*|(;;)|.?")
            conditional = bool(end and end[1])
            if end and end[2]:
                self._leave_branch(reenter=True)
