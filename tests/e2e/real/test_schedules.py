"""What a preview says of a schedule, in words and dates, is what OpenClaw's scheduler does."""

import calendar
import datetime
import json
import os
import random
import re
import zoneinfo

import pytest

from support import BIN, CACHE, run
from support.openclaw import MODULES

SEED = int(os.environ.get("GATELATCH_SEED", 1))
ROUNDS = int(os.environ.get("GATELATCH_ROUNDS", 1500))

# Each line is {schedule, now, count}. Each answer is {runs, stagger}, or null for a refusal.
SCHEDULER = """
import { readdirSync, readFileSync } from "node:fs";
async function load(prefix, name) {
  for (const file of readdirSync(process.argv[1]).filter((each) => each.startsWith(prefix))) {
    const path = `${process.argv[1]}/${file}`;
    if (readFileSync(path, "utf8").includes(`function ${name}(`))
      return Object.values(await import(path)).find((each) => each.name === name);
  }
}
const next = await load("schedule-", "computeNextRunAtMs");
const stagger = await load("stagger-", "resolveCronStaggerMs");
for (const line of readFileSync(0, "utf8").split("\\n")) {
  let { schedule, now, count } = JSON.parse(line);
  const runs = [];
  try {
    while (runs.length < count && (now = next(schedule, now))) runs.push(now);
    console.log(JSON.stringify({ runs, stagger: stagger(schedule) }));
  } catch { console.log("null"); }
}
"""
MONTHS, DAYS = list(calendar.month_name), ["Sunday", *calendar.day_name]
FIELDS = [(0, 59, None), (0, 59, None), (0, 23, None), (1, 31, None), (1, 12, MONTHS), (0, 7, DAYS)]
ODD = ["?", "?/2", "L", "LW", "15W", "5L", "1#2", "+1", "+MON", "*,1", "1,*", "*/1", "*/0", "*/61",
       "5/2", "/2", "1-", "-1", "5-1", "1,,2", "1-2-3", "1.0", "0x1", "1e1", "00", "007", "**",
       "*-2", "0-7", "7-7", "1-7/2", "*/7", "*/8", "*/12", "*/13", "*/24", "*/31", "*/32", "*/60",
       "sun-sun", "sat-sun", "fri-sun/2", "sun-sat", "0-sun", "7-sun", "mon-7", "monday", "jan",
       "1-31", "0-6", "29", "30", "31", "29-31", "2", "\u0661"]
NICKNAMES = ["@yearly", "@annually", "@monthly", "@weekly", "@daily", "@midnight", "@hourly",
             "@DAILY", " @hourly ", "@reboot", "2030-01-01T00:00:00"]
# Clocks that change at midnight, by half an hour, by two hours, for Ramadan, or never.
ZONES = ["UTC", "Europe/Berlin", "America/New_York", "America/Santiago", "America/Havana",
         "Australia/Lord_Howe", "Antarctica/Troll", "Africa/Casablanca", "Asia/Kathmandu",
         "Pacific/Chatham", "Europe/Dublin", "Etc/GMT+5", " Asia/Tokyo ", "europe/berlin", "+02:00"]
UNITS = {"d": 86400000, "h": 3600000, "m": 60000, "s": 1000, "ms": 1}


def answers(command, questions):
    return run(*command, input="\n".join(map(json.dumps, questions))).lines


def previews(questions):
    return answers([BIN.parent / "tests/describe_schedule"], questions)


def scheduler(questions):
    return answers([CACHE / "node/bin/node", "--input-type=module", "-e", SCHEDULER,
                    MODULES / "openclaw/dist"], questions)


def field(chance, low, high, names):
    def value(number):
        if names and chance.random() < 0.4:
            return chance.choice([str.upper, str.lower, str])(names[number][:3])
        return f"{number:0{chance.choice([1, 1, 1, 2])}}"

    def part():
        first, last = sorted(chance.randint(low, high) for _ in "ab")
        span, step = f"{value(first)}-{value(last)}", chance.randint(1, high // 2)
        return chance.choice([value(first), value(last), value(low), value(min(high, 2)),
                              span, f"{span}/{step}", f"*/{step}"])

    if chance.random() < 0.07:
        return chance.choice(ODD)
    return chance.choice(["*", "*", part(), part(), f"{part()},{part()}"])


def moment(chance, zone):
    """Often within a few days of a change of the zone's clocks, or of the end of February."""
    at = chance.randrange(1_767_225_600, 1_950_000_000)
    if zone in ZONES[:12] and chance.random() < 0.5:
        def offset(day):
            return datetime.datetime.fromtimestamp(at + day * 86400,
                                                   zoneinfo.ZoneInfo(zone)).utcoffset()
        change = next((day for day in range(300) if offset(day) != offset(0)), 0)
        at += change * 86400 + chance.randrange(-5 * 86400, 86400)
    elif chance.random() < 0.3:
        at = calendar.timegm((chance.randint(2026, 2032), 3, 1, 0, 0, 0)) - at % (3 * 86400)
    return at * 1000 + chance.choice([0, 999])


def cron(chance):
    fields = [field(chance, *each) for each in FIELDS[chance.random() < 0.8:]]
    fields += ["2031"] * (chance.random() < 0.02)
    expr = chance.choice([" ", " ", " ", "  ", "\t"]).join(fields)
    expr = chance.choice(NICKNAMES) if chance.random() < 0.03 else expr
    schedule = {"kind": "cron", "expr": expr, "tz": chance.choice(ZONES)}
    if chance.random() < 0.1:
        schedule["staggerMs"] = chance.choice([0, 30000, 90061001, "5000", 1.5, -1])
    return {"schedule": schedule, "now": moment(chance, schedule["tz"]), "count": 6}


def listed(words, names=()):
    """Turns "1, 3 and 5 to 9" into 1,3,5-9."""
    for number, name in enumerate(names):
        words = words.replace(name, str(number)) if name else words
    return re.sub(", | and ", ",", words).replace(" to ", "-")


def meaning(words):
    """The expression that a reader takes the words for, in the plainest spelling."""
    clock, days, weekdays, months = re.fullmatch(
        r"(.*?)(?:, every day|(?:, on day (.*) of the month)?(?:(?:,| and) on (\D*?))?)"
        r"(?:, in (\D*))? \(.*", words).groups()
    if times := re.findall(r"(\d\d):(\d\d)", clock):
        hours, minutes = map(set, zip(*times))
        assert len(times) == len(hours) * len(minutes)
        parts = {"minute": ",".join(minutes), "hour": ",".join(hours)}
    else:
        parts = {unit: f"*/{step or 1}" for step, unit
                 in re.findall(r"every (?:(\d+) )?(second|minute|hour)", clock)}
        parts |= {unit: listed(values) for unit, values
                  in re.findall(r"(second|minute|hour)s? (\d+(?:(?:, | and | to )\d+)*)", clock)}
    return " ".join([parts.get("second", "0"), parts.get("minute", "*"), parts.get("hour", "*"),
                     listed(days or "*"), listed(months or "*", MONTHS),
                     listed(weekdays or "*", DAYS[:7])])


def milliseconds(text):
    return sum(int(count) * UNITS[unit] for count, unit in re.findall(r"(\d+)(ms|[dhms])", text))


def dates(runs, zone):
    times = (datetime.datetime.fromtimestamp(ms // 1000, zoneinfo.ZoneInfo(zone)) for ms in runs)
    return [f"{time:%a %F %T}".removesuffix(":00") + f" {zone}" for time in times]


def test_a_cron_expression_runs_as_its_words_and_dates_say():
    chance = random.Random(SEED)
    asked = [cron(chance) for _ in range(ROUNDS)]
    asked += [{"schedule": {"kind": "cron", "expr": expr, "tz": "UTC"}, "now": 1898400000000,
               "count": 6} for expr in ("0 9 1,31 * *", "0 9 2 * 0", "0 9 * * sun-sun")]
    told = [(each, said) for each, said in zip(asked, previews(asked), strict=True)
            if said["words"]]
    plain = [each | {"schedule": each["schedule"] | {"expr": meaning(said["words"])}}
             for each, said in told]
    real = scheduler([each for each, _ in told] + plain)
    wrong = []
    for (each, said), does, meant in zip(told, real, real[len(told):]):
        shown = said["runs"].splitlines()
        zone = each["schedule"]["tz"].strip()
        if (not does or not meant or does["runs"] != meant["runs"]
                or does["stagger"] != milliseconds(said["words"].partition("up to")[2])
                or shown and shown != dates(does["runs"][:len(shown)], zone)):
            wrong.append((each, said, does))
    assert not wrong, "\n".join(map(str, wrong[:12]))
    assert len(real) == 2 * len(told) and ROUNDS / 2 < len(told) < ROUNDS
    assert sum(bool(said["runs"]) for _, said in told) > ROUNDS / 3


def test_a_single_run_is_at_the_time_shown():
    chance, now = random.Random(SEED), 1_800_000_000_000
    pieces = [["2030-01-31", "2028-02-29", "2030-02-29", "2020-06-01", "+002030-01-01", "2030-1-1"],
              ["T", "T", "t", " "], ["09:30:15", "00:00:00", "24:00:00", "23:59:60", "09:30"],
              ["", "", ".5", ".9999999", ",5", "."],
              ["", "Z", "z", "+05:45", "-00:30", "+0200", "+02", "+23:59", "+24:00", " UTC"]]
    times = ["".join(map(chance.choice, pieces)) for _ in range(ROUNDS)] + ["1900000000000"]
    asked = [{"schedule": {"kind": "at", "at": at, "tz": "Asia/Tokyo"}, "now": now} for at in times]
    real = scheduler([each | {"now": 0, "count": 1} for each in asked])
    told = [each for each in zip(times, previews(asked), real, strict=True) if each[1]["words"]]
    for at, said, does in told:
        assert does["runs"], at
        assert ("has passed" in said["words"]) == (does["runs"][0] <= now), at
        ahead = [ms for ms in does["runs"] if ms > now]
        assert said["runs"].splitlines() == dates(ahead, "UTC"), at
    assert len(told) > ROUNDS / 50


def test_an_interval_is_as_long_as_shown():
    chance, now = random.Random(SEED), 1_800_000_000_000
    asked = []
    for _ in range(ROUNDS):
        every = chance.choice([chance.randrange(200) * chance.choice(list(UNITS.values())),
                               chance.randrange(10**9), "60000", "1e3", 1500.5, -1])
        anchor = chance.choice([0, now, now + chance.randrange(10**10), -1, 1.5, "5", None])
        schedule = {"kind": "every", "everyMs": every}
        schedule |= {"anchorMs": anchor} if chance.random() < 0.7 else {}
        asked.append({"schedule": schedule, "now": now, "count": 2})
    pinned = [each | {"schedule": {"anchorMs": now} | each["schedule"]} for each in asked]
    told = [each for each in zip(asked, previews(asked), scheduler(pinned), strict=True)
            if each[1]["words"]]
    for each, said, does in told:
        first, second = does["runs"]
        assert second - first == milliseconds(said["words"]), each
        assert said["runs"] in ("", *dates([first], "UTC")), each
        assert said["runs"] or first - now <= second - first, each
    assert len(told) > ROUNDS / 10


@pytest.mark.parametrize("expr", ["0 9 ? * MON", "0 9 1 * ?", "0 0 L * *", "0 0 * * 1#2"])
def test_a_spelling_that_schedulers_disagree_on_is_not_put_in_words(expr):
    assert previews([{"schedule": {"kind": "cron", "expr": expr}}]) == [{"words": None, "runs": ""}]
