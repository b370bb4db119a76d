"""Every option and command that a message names has a spelling in each program, and that spelling exists there."""

import ast
import re

import pytest

from programs import ROOT, run

TEXT = r'"(?:[^"\\\n]|\\.)*"'
DROP_INS = sorted(path.stem for path in (ROOT / "src/compat").glob("*.c"))


def texts_in(code):
    """The strings of C code, with adjacent literals joined."""
    tokens = re.findall(rf"/\*.*?\*/|'(?:[^'\\]|\\.)'|((?:{TEXT}\s*)+)", code, re.DOTALL)
    return ["".join(part[1:-1] for part in re.findall(TEXT, token)) for token in tokens if token]


def listed_in(path):
    return dict(text.split("=", 1) for text in texts_in((ROOT / path).read_text()) if re.match(r"[-`].*=", text))


def library_code():
    """The launcher's message belongs to no context, and is about the installed command."""
    sources = [path for path in (ROOT / "src").rglob("*.[ch]") if not {"cli", "compat"} & set(path.parts[-3:])]
    return "".join(path.read_text() for path in sources if path.name not in ("spelling.c", "launcher.c"))


def named_in_messages():
    code = library_code()
    marks = {mark for text in texts_in(code) for mark in re.findall(r"`[^`]*`|--[a-z0-9-]+|(?<![^ (])-[a-z]\b", text)}
    marks |= {f"--{field}" for field in re.findall(r"(?<!#define )\bOPTION\((\w+)\)", code)}  # the table of actions
    return {mark for mark in marks if mark.startswith(("-", "`plait "))}


def python_words():
    module = ast.parse((ROOT / "bindings/python/plait/_spellings.py").read_text())
    return ast.literal_eval(next(node for node in ast.walk(module) if isinstance(node, ast.Dict)))


def test_an_option_starts_a_word_or_it_would_not_be_spelled():
    assert [text for text in texts_in(library_code()) if re.search(r"[^ (]--[a-z]", text)] == []


def test_c_names_what_the_headers_declare():
    spellings = listed_in("src/core/spelling.c")
    assert set(spellings) == named_in_messages()
    headers = "".join(path.read_text() for path in (ROOT / "include/plait").glob("*.h"))
    declared = set(re.findall(r"(\w+)(?:[;,(]| = )", re.sub(r"/\*.*?\*/", "", headers, flags=re.DOTALL)))
    for text in spellings.values():
        names = re.findall(r"(?<=`)\w+(?=`)|\bplait_\w+", text, re.IGNORECASE)
        assert names and set(names) <= declared, text


def test_python_names_its_keywords_and_functions():
    spellings = python_words()
    assert set(spellings) == named_in_messages()
    code = "".join(path.read_text() for path in (ROOT / "bindings/python/plait").glob("*.py"))
    declared = set(re.findall(r"^    (\w+): ", code, re.MULTILINE) + re.findall(r"^def (\w+)", code, re.MULTILINE))
    for text in spellings.values():
        names = re.findall(r"\w+(?==)|(?<=plait\.)\w+", text)
        assert names and set(names) <= declared, text


def test_the_command_has_what_is_named():
    options = run("plait", "concat", "-h").stdout + run("plait", "key", "add", "-h").stdout
    for mark in named_in_messages():
        command = re.findall(r"(?<= )\w+", mark)
        helped = run("plait", *command, "-h").stdout if command else options
        assert set(re.findall(r"-[a-z-]+", mark)) <= set(re.findall(r"-[a-z-]+", helped)), mark


@pytest.mark.parametrize("program", DROP_INS)
def test_a_drop_in_names_its_own_flags(program):
    spellings = {**listed_in("src/compat/drop_in.h"), **listed_in(f"src/compat/{program}.c")}
    assert set(spellings) <= {"--", *named_in_messages()}
    for text in spellings.values():
        words = text.strip("`").split()
        if words[0] != "plait":
            flags = [word for word in words if word.startswith("-")]
            helped = run(program if words == flags else words[0], "-h").stdout
            assert all(f"  {flag} " in helped for flag in flags), text
