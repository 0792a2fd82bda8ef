"""Goose's config file in every YAML layout, saved in every way."""

import json
import re

from hypothesis import strategies as st

# Indented by two, as the whole file is until it is drawn.
FOREIGN = [
    "# about other\nother{n}: value # kept\n",
    "unset{n}:\n",
    "text{n}: |\n  extensions:\n    fake: 日本語 😀\n  #not a comment\n",
    "kept{n}: |+\n  line\n\n",
    "folded{n}: >-\n  one\n\n  two\n",
    "list{n}:\n- 1:30\n- a: yes\n  b: [2024-01-01, {{c: ~}}]\n-\n",
    "wrapped{n}: one\n  two\n  # deep\n",
    "base{n}: &base{n}\n  k: &k{n} v\nmerged{n}:\n  <<: *base{n}\n  again: *k{n}\n",
    "? explicit{n}\n: !tagged 'v'\n",
    "# old{n}:\n#   cmd: commented out\n",
]
BLOCK_ENTRIES = [
    "{key}:\n  cmd: c\n  args:\n  - -y\n  - p\n  envs: {{}}\n",
    "{key}: # own\n  cmd: c\n  args:\n    - a # own\n    - k: 1\n      A: 2\n  envs:\n    A: '1'\n  # own\n",
    "{key}: {{cmd: c, args: [a, b], envs: {{A: '1'}}}} # own\n",
    "{key}:\n  cmd: c\n  A:\n  description: |\n    text\n",
    "{key}:\n  cmd: c\n  args:\n  - |+\n    text\n\n",
    "{key}: &unused !!map\n  cmd: c\n  envs: &unused\n    A: 1\n",
]
FLOW_ENTRIES = ["{key}: {{cmd: c, args: [a, 'b']}}", "{key}: {{ cmd: c, envs: {{A: , B}}, args: [k: v], }}"]
SHARED = "shared: &shared\n  timeout: 300\n"
SHARING_ENTRIES = [
    "{key}: *shared\n",
    "{key}:\n  cmd: c\n  envs: *shared\n",
    "{key}:\n  <<: *shared\n  cmd: c\n",
]
NAMES = ["a", "b-2", "with space", "yes", "日本"]
LAYOUTS = ["block", "block", "block", "flow", "flow lines", "absent", "json"]


def indented(text):
    return re.sub(r"(?m)^(?=.)", "  ", text)


@st.composite
def _extensions(draw, layout, names, forms):
    keys = [name if name == "a" else json.dumps(name, ensure_ascii=False) for name in names]
    if layout == "block":
        text = "extensions:" + draw(
            st.sampled_from(["\n", " # all\n", "\n  # none: yet\n", "\n      # deep\n"])
        )
        for name, key in zip(names, keys, strict=True):
            above = draw(st.sampled_from(["", "\n", f"# note on {name}\n"]))
            text += indented(above + draw(st.sampled_from(forms)).format(key=key))
        return text
    gap = "\n  " if layout == "flow lines" else draw(st.sampled_from(["", " "]))
    members = f",{gap}".join(draw(st.sampled_from(FLOW_ENTRIES)).format(key=key) for key in keys)
    comma = "," * (bool(keys) and draw(st.booleans()))
    note = " # own" * (bool(keys) and layout == "flow lines" and draw(st.booleans()))
    return f"extensions: {{{gap}{members}{comma}{note}{gap}}} # all\n"


@st.composite
def files(draw, forms=BLOCK_ENTRIES + SHARING_ENTRIES):
    """A text, and the names of its entries."""
    layout = draw(st.sampled_from(LAYOUTS))
    names = [] if layout == "absent" else draw(st.lists(st.sampled_from(NAMES), unique=True, max_size=3))
    if layout == "json":
        data = {"extensions": {name: {"cmd": "c", "args": ["a"]} for name in names}, "other": None}
        text = json.dumps(data, indent=draw(st.sampled_from([None, 2, "\t"]))) + "\n"
    else:
        foreign = draw(st.lists(st.sampled_from(FOREIGN), max_size=3))
        blocks = [form.format(n=n) for n, form in enumerate(foreign)]
        blocks += [draw(_extensions(layout, names, forms))] if layout != "absent" else []
        text = SHARED * any("*shared" in block for block in blocks)
        for block in draw(st.permutations(blocks)):
            text += draw(st.sampled_from(["", "", "\n", "\n\n"])) + block
        text += draw(st.sampled_from(["", "", "\n", "# the end\n"]))
        text = indented(text) if draw(st.integers(0, 5)) == 5 else text
        start = draw(st.sampled_from(["", "", "# file header\n", "---\n", "%YAML 1.2\n--- # start\n"]))
        text = start + text + ("...\n" if "---" in start and draw(st.booleans()) else "")
    text = text.removesuffix("\n") if draw(st.booleans()) else text
    return text.replace("\n", draw(st.sampled_from(["\n", "\r\n"]))), names


def comments(text):
    """Those that belong to no entry."""
    return [comment for comment in re.findall(r"# [^\r\n]*", text) if not comment.startswith("# own")]
