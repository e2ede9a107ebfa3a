"""What gatelatch lets through, the gateway's own parsers read as gatelatch did."""

import json
import os
import random

import pytest

from support import CACHE, StandIn, run
from support.openclaw import MODULES

SEED = int(os.environ.get("GATELATCH_SEED", 1))

# Each line is a text as a JSON string; each answer is [value], or null for an error.
READER = """
const { parse } = process.argv[1] ? require(process.argv[1]) : JSON;
console.warn = () => {};
const spelt = (_, value) => typeof value === "number" && !isFinite(value) ? `${value}` : value;
for (const line of require("fs").readFileSync(0, "utf8").split("\\n")) {
  try { console.log(JSON.stringify([parse(JSON.parse(line))], spelt)); }
  catch { console.log("null"); }
}
"""
NOISE = ['"', "'", "\\", "{", "}", "[", "]", ",", ":", "/", "*", "//", "/*", "*/", "\n", "\r", "\t",
         "\v", "\0", " ", "\u00a0", "\u0085", "\u180e", "\u2028", "\u2029", "\ufeff", "\u200d",
         "\\u", "\\x", "\\0", "\\ud800", "0", "8", ".", "e", "-", "+", "\u212a", "\U0001f600"]
SPACES = [" ", "\n", "\u2028", "\ufeff", "\u3000", "/* } */", "/**/", "// x\n", "// x\r",
          "// x\u2028", "/* // */"]
SCALARS = ["0", "-0", "1e3", ".5", "5.", "+1", "0x1F", "-0Xa", "1e400", "9007199254740993", "NaN",
           "-Infinity", "null", "true", "'a\\\nb'", "'\\v\\0\\q\\x41'", '"\\ud83d\\ude00"', "'\"'"]


@pytest.fixture
def gateway(tmp_path):
    """Only the real gateway's parsers are needed here."""
    standin = StandIn(tmp_path / "openclaw").start()
    yield standin
    standin.stop()


def node_reads(texts, *package):
    return run(CACHE / "node/bin/node", "-e", READER, *package,
               input="\n".join(map(json.dumps, texts))).lines


def escaped(chance, word):
    return "".join(f"\\u{ord(c):04x}" if chance.random() < 0.08 else c for c in word)


def damaged(chance, text):
    for _ in range(chance.choice([0, 0, 1, 1, 2])):
        at = chance.randrange(len(text))
        text = text[:at] + chance.choice(NOISE + [""] * 5) + text[at + chance.randrange(2):]
    return text


def frame_tail(chance):
    """A read of the one file that the token covers, with rival members slipped in."""
    def members(pairs, rivals):
        pairs += [chance.choice(rivals)] * (chance.random() < 0.3)
        chance.shuffle(pairs)
        return ",".join(f'"{escaped(chance, key)}":{value}' for key, value in pairs)

    def word(text):
        return f'"{escaped(chance, text)}"'

    params = members([("agentId", word("main")), ("name", word("SOUL.md"))],
                     [("name", word("USER.md")), ("agentId", word("work")),
                      ("__proto__", '{"name":"USER.md"}'), ("Name", word("USER.md"))])
    return members([("method", '"agents.files.get"'), ("params", "{" + params + "}")],
                   [("method", '"config.get"'), ("params", '{"name":"USER.md"}')]) + "}"


def test_node_reads_a_passed_frame_as_the_same_method_and_file(daemon, gateway):
    chance = random.Random(SEED)
    gateway.on("agents.files.get", {"file": {}})
    client = daemon.connect(scopes=["persona:read:main/SOUL.md"])
    for number in range(3000):
        client.send_raw(f'{{"type":"req","id":"{number}",' + damaged(chance, frame_tail(chance)))
        client.answer(str(number))

    frames = [request.raw.decode() for request in gateway.relayed]
    assert 500 < len(frames) < 2000
    for text, read in zip(frames, node_reads(frames), strict=True):
        assert read and read[0]["method"] == "agents.files.get", text
        params = read[0]["params"]
        blank = " \u00a0\u2028\u2029\ufeff"
        assert params["name"].strip(blank) == "SOUL.md", text
        # The gateway also drops what an id may not hold from its ends.
        assert "".join(filter(str.isalnum, params["agentId"])) == "main", text


def json5_value(chance, keys, depth=0):
    def space():
        return chance.choice(SPACES) if chance.random() < 0.2 else ""

    def member(key):
        quote = chance.choice(["", "'", '"'])
        value = json5_value(chance, chance.sample(["a", "b", "$c", "é_"], 2), depth + 1)
        return f"{space()}{quote}{escaped(chance, key)}{quote}{space()}:{space()}{value}"

    if depth > 1 and chance.random() < 0.8:
        return chance.choice(SCALARS + ["[1,,]", "[.1,'',]"][chance.random() < 0.9:])
    return "{" + ",".join(map(member, keys)) + chance.choice(["", ","]) + space() + "}"


def patch_text(chance):
    """A change to `ui`; in some, another section hides in a comment, until damage frees it."""
    hidden = chance.choice(["", "", "/*tools:{a:1},*/", "//tools:{a:1},\n", "tools:{a:1},"])
    return damaged(chance, "{" + hidden + json5_value(chance, ["ui"])[1:])


def test_json5_reads_a_passed_patch_as_the_same_values_and_paths(stopped, gateway):
    chance = random.Random(SEED)
    stopped.edit_policy({"effects": {"config": "allow"},
                         "rates": {"each": {"config": "unlimited"}}})
    gateway.on("config.patch", {"ok": True})
    client = stopped.start(wait="readyz").connect(scopes=["config:write:ui"])
    patches = [patch_text(chance) for _ in range(600)]
    for raw in patches:
        client.answer(client.send("config.patch", {"raw": raw}))
    stopped.stop()

    passed = [request.params["raw"] for request in gateway.received("config.patch")]
    records = stopped.records(kind="call", method="config.patch", decision="allow")
    assert 100 < len(passed) < 500
    for raw, record, read in zip(passed, records, node_reads(passed, MODULES / "json5"),
                                 strict=True):
        assert read and set(read[0]) <= {"ui"}, raw
        # The log has the patch as gatelatch read it.
        assert node_numbers(record["params"]["raw"]) == node_numbers(json.dumps(read[0])), raw


def node_numbers(text):
    return json.loads(text, parse_int=float)
