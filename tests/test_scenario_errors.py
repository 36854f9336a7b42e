"""Bad input gives one message with file, line and key, exit status 2, and writes nothing."""

from pathlib import Path

import pytest

from airspaces import save, straight_in
from conftest import ROOT

EASTFLOW = (ROOT / "scenarios/eastflow.yaml").read_text(encoding="utf-8")


def refusal(command, *arguments):
    before = set(Path().rglob("*"))
    done = command("run", *arguments)
    assert (done.exit_code, done.stdout) == (2, "")
    assert len(done.stderr.splitlines()) == 1
    assert set(Path().rglob("*")) == before
    return done.stderr


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("spacing_s: 120", "spaceing_s: 120", "control.spaceing_s: unknown key 'spaceing_s'; did you mean 'spacing_s'?"),
        ("airspace:\n", "airspce:\n", "did you mean 'airspace'?"),
        ("speed_kt: 245", "speed_kmh: 450", "HFE71F.speed_kmh: wrong or missing unit: write 'speed_kt'"),
        ("speed_kt: 245", "speed_kt: 450 km/h", "HFE71F.speed_kt: should be a plain number in kt"),
        ("speed_kt: 245", "speed_kt: -245", "HFE71F.speed_kt: should be greater than or equal to 50"),
        ("speed_kt: 245", "speed_kt: nan", "HFE71F.speed_kt: should be a finite number"),
        ("latitude_deg: 32.50000", "latitude_deg: 95", "AKSIG.latitude_deg: should be less than or equal to 90"),
        ("latitude_deg: 32.50000", "latitude_deg: -32.5", "fixes.AKSIG: lies 7,111 km from"),
        ("{fix: NJ120, level_m", "{fix: NJ120, level_feet", "fixes.2.level_feet: wrong or missing unit"),
        ("[OF, AKSIG,", "[OF, AKSIK,", "OF71F.fixes.1: unknown fix 'AKSIK'; did you mean 'AKSIG'?"),
        ('lands: "07"', "lands: 7", "OF71F.lands: unknown runway '7'; did you mean '07'?"),
        ("A321: 9", "A32l: 9", "type_shares.A32l: unknown aircraft type 'A32l'; did you mean 'A3"),
        ("B752: {wake: H}", "C919: {wake: M}", "types.C919: no such type is known: add `like"),
        ("phase.forest,", "phase.rule,", "predictors.3: unknown predictor 'phase.rule'; did you mean 'phase.rules'?"),
        ("phase.forest,", "'os:system',", "predictors.3: unknown predictor 'os:system'"),
        ("phase.forest,", "conflict.cpa,", "two predictors are called 'conflict.cpa'"),
        ("seed: 1", "duration_h: 2", "duration_h: duplicate key; it also stands on line"),
        ("{north: 28", "{nort: 28", "unknown stream 'nort'; did you mean 'north'?"),
        ("preference: [east]", "preference: [eats]", "unknown configuration 'eats'"),
        ("holds: [GOSRO]", "holds: [NJ112]", "holds.0: unknown hold 'NJ112'"),
        ("[17, 11, 5,", "[17, 11,", None),
        ("00:00:00+08:00", "00:00:00", "start: needs a UTC offset"),
        ("2019-03-01T00:00:00+08:00", "01/03/2019", "start: should be written year first"),
        ("seed: 1", "format_version: 2", "upgrade atmsim"),
        ("  spacing_s: 120", "\tspacing_s: 120", "not valid YAML"),
        ("  spacing_s: 120", "  spacing_s:", "control.spacing_s: has no value"),
    ],
)  # fmt: skip
def test_a_mistake_is_named_with_its_line(command, old, new, expected):
    line = EASTFLOW[: EASTFLOW.index(old)].count("\n") + 1
    if expected is None:  # Found on the mapping that starts one line up.
        line, expected = line - 1, "per_hour needs 1, 24 or 96 figures, not 23"
    Path("mine.yaml").write_text(EASTFLOW.replace(old, new, 1), encoding="utf-8")
    message = refusal(command, "mine.yaml")
    assert message.startswith(f"error: mine.yaml:{line}: ")
    assert expected in message


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        (b"", "is empty"),
        (b"# only a comment\n", "is empty"),
        (b"- a\n- list\n", "no mapping"),
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR", "not a text file"),
        ("description: 南京".encode("gbk"), "save it as UTF-8"),
        (b"cases: []\n", "run it with `atmsim bench`"),
        (b"demand:\n\tscale: 2\n", "not tabs"),
        (b"extends: mine.yaml\n", "leads back"),
        (b"extends: eastflw\n", "did you mean 'eastflow'?"),
        (b"extends: eastflow\ncontrol:\n  # spacing_s: 90\n", "control: has no value"),
        (b"a: " + b"[" * 1_000_000, "nest"),
        (b"a:\n" + b"- " * 900_000, "nest"),
        (b"a: &a [*a]", "nested deeper"),
        (b"a: &a {<<: *a}", "nested deeper"),
        (b"x0: &x0 [1, 1, 1, 1]\n" + b"".join(b"x%d: &x%d [*x%d, *x%d, *x%d, *x%d]\n" % (n + 1, n + 1, n, n, n, n) for n in range(20)), "with aliases"),
        (b"#" * 3_000_000, "over the limit"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)  # fmt: skip
def test_a_file_that_is_no_scenario(command, content, expected):
    Path("mine.yaml").write_bytes(content)
    message = refusal(command, "mine.yaml")
    assert "mine.yaml" in message
    assert expected in message


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ("eastflw", "did you mean 'eastflow'?"),
        ("eastflow --set demand.scal=2", "did you mean 'scale'?"),
        ("eastflow --set demand.scale=-1", "demand.scale=-1: demand.scale: should be greater"),
        ("eastflow --set demand.scale", "KEY=VALUE"),
        ("eastflow --set demand.scale=", "has no value"),
        ("eastflow --set seed.x=1", "seed has no part 'x'"),
        ("eastflow --duration 6", "such as 90min"),
        ("eastflow --duration 999d", "duration_h: should be less"),
        ("eastflow --tables trakcs", "did you mean 'tracks'?"),
        ("eastflow --predictor conflict.cap", "did you mean 'conflict.cpa'?"),
        ("eastflow --predictor nowhere.py:X", "there is no file nowhere.py"),
        ("eastflow --predictor json:JSONDecoder", "needs a `task` attribute"),
        ("eastflow --param conflict.cpa.softnes=1", "did you mean 'softness'?"),
        ("eastflow --param conflict.cpa.softness=-1", "softness must be 0 or more"),
        ("eastflow --param conflict.cap.softness=1", "did you mean 'conflict.cpa'?"),
        (".", "not a dataset"),
    ],
)
def test_a_bad_option(command, arguments, expected):
    assert expected in refusal(command, *arguments.split())


def test_an_error_in_a_base_file_names_that_file(command):
    Path("base.yaml").write_text("extends: eastflow\n\nmotion: {wind_error_sd_kt: 3}\n")
    Path("mine.yaml").write_text("extends: base.yaml\nseed: 2\n")
    assert refusal(command, "mine.yaml").startswith("error: base.yaml:3: motion.wind_error_sd_kt")


def test_a_route_that_is_too_high_to_land_from(command):
    scenario = straight_in()
    scenario["airspace"]["routes"]["SOUTH"] |= {"levels_m": 14_000, "holds": []}
    assert "airspace.routes.SOUTH: type A320 at 14000 m cannot" in refusal(
        command, save(Path(), scenario)
    )
