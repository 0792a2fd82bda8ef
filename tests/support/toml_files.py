"""Config files in every TOML layout, saved in every way."""

import json
import re
import shutil

import tomli
from hypothesis import strategies as st

from support.machine import write

FOREIGN = [
    '# about other\n[other{n}]\nkey = "value" # kept\n',
    '[text{n}]\nbody = """\n[mcp_servers.fake]\ncommand = "no"\n# not a comment"""\n',
    "[[list{n}]]\nwhen = 1979-05-27 07:32:00Z\nraw = '''\n\n'''''\n",
    '# [mcp_servers.old{n}]\n# command = "commented out"\n',
]
ENTRY_FORMS = [
    '[mcp_servers.{key}]\ncommand = "c"\nenv = {{ A = "1" }}\n',
    "  [ mcp_servers . {key} ] # own\n  command='c'\n  env.A='1'\n",
    '["mcp_servers".{key}]\ncommand = "c"\nargs = [\n  "]", # own\n]\n\n[mcp_servers.{key}.env]\nA = "1"\n',
    '[mcp_servers.{key}.env]\nA = "1"\n[mcp_servers.{key}]\ncommand = "c"\n',
]
PAIR_FORMS = [
    '{at}{key} = {{ command = "c", env.A = "1" }}\n',
    '{at}{key}.command = "c"\n{at}{key}.env.A = "1"\n',
    '{at}{key} = {{\n  command = "c", # own\n  env = {{A="1",}},\n}}\n',
]
NAMES = ["a", "b-2", "with space", "dot.ted", "日本"]


@st.composite
def files(draw):
    names = draw(st.lists(st.sampled_from(NAMES), unique=True, max_size=4))
    keys = [name if name == "a" else json.dumps(name) for name in names]
    layout = draw(st.sampled_from(["sections", "table", "dotted", "inline", "inline lines"]))
    blocks = [form.format(n=n) for n, form in enumerate(draw(st.lists(st.sampled_from(FOREIGN), max_size=3)))]
    notes = [f"# note on {name}\n" * draw(st.booleans()) for name in names]
    top = "top = 1\n" * draw(st.booleans())
    if layout == "sections":
        blocks += [
            n + draw(st.sampled_from(ENTRY_FORMS)).format(key=k) for n, k in zip(notes, keys, strict=True)
        ]
    elif layout in ("table", "dotted"):
        at = "mcp_servers." * (layout == "dotted")
        pairs = [
            n + draw(st.sampled_from(PAIR_FORMS)).format(at=at, key=k)
            for n, k in zip(notes, keys, strict=True)
        ]
        top, blocks = (
            ("".join(pairs) + top, blocks) if at else (top, [*blocks, "".join(["[mcp_servers]\n", *pairs])])
        )
    else:
        gap = "\n  " if layout == "inline lines" else draw(st.sampled_from(["", " "]))
        members = f",{gap}".join(f'{key} = {{ command = "c", env = {{ A = "1" }} }}' for key in keys)
        comma = "," * (bool(keys) and draw(st.booleans()))
        top = f"mcp_servers = {{{gap}{members}{comma}{gap[:1]}}} # all\n{top}"
    text = "# file header\n" + draw(st.sampled_from(["", "\n"])) + top
    for block in draw(st.permutations(blocks)):
        text += draw(st.sampled_from(["", "\n", "\n\n"])) + block
    text += draw(st.sampled_from(["", "\n", "# the end\n"]))
    text = text.removesuffix("\n") if draw(st.booleans()) else text
    text = text.replace("\n", draw(st.sampled_from(["\n", "\r\n"]))) if text.count("\n") else text
    return draw(st.sampled_from(["", "\ufeff"])) + text, names


def read(path):
    return path.read_bytes().decode()


def parsed(text):
    return {"mcp_servers": {}} | tomli.loads(text.removeprefix("\ufeff"))


def comments(text):
    return [comment for comment in re.findall(r"# [^\r\n]*", text) if comment != "# own"]


def fresh(mcpctl, content):
    shutil.rmtree(mcpctl.state, ignore_errors=True)
    return write(mcpctl.user_file, content)


def assert_saved_alike(before, after):
    assert after.startswith("\ufeff") == before.startswith("\ufeff")
    assert after.endswith("\n") == before.endswith("\n")
    assert after.count("\r\n") == (after.count("\n") if "\r\n" in before else 0)
