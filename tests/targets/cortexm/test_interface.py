"""What the user says about inputs and outputs, and the component as a part of someone's project."""

import re

import numpy as np
import pydantic
import pytest

from swarmfit import Graph, InputError, ops
from swarmfit_cortexm.component import c_name
from swarmfit_cortexm.nxp.kl36z64 import KL36Z64
from swarmfit_cortexm.target import CortexM0, CortexM4
from tests.targets.cortexm.graphs import brief_for, light_sensor, mlp, opening
from tests.targets.cortexm.tools import HERE, STRICT, command, deploy, host_program, need, on_host, planned

OHMS = np.geomspace(500, 200_000, 30)[:, None]
THERMISTOR = Graph(
    (1,), (ops.Clamp(OHMS[0], OHMS[-1]), ops.Log(), ops.Scale(np.full(1, -27.0), np.full(1, 27 * np.log(1e4) + 25)))
)


@pytest.mark.parametrize("sensor", ["low", "high"])
def test_a_table_of_resistances_takes_adc_codes_through_a_divider(sensor, tmp_path):
    options = {"input_bits": 12, "divider": {"resistance": 10_000, "sensor": sensor}, "output_resolution": 0.01}
    built = deploy(THERMISTOR, brief_for(THERMISTOR, OHMS, 1e-3), tmp_path, **options)
    assert built.verified and built.vectors > 4096
    codes = np.arange(1, 4096)
    share = codes / 4096 if sensor == "low" else 1 - codes / 4096
    ohms = (10_000 * share / (1 - share))[:, None]
    counts, status = on_host(tmp_path, codes)
    np.testing.assert_allclose(counts / 100, THERMISTOR.predict(ohms)[:, 0], atol=0.01)
    np.testing.assert_array_equal(status, THERMISTOR.outside(ohms))


def test_full_scale_maps_codes_to_volts_and_input_range_narrows_them():
    volts = np.linspace(0.2, 3.1, 20)[:, None]
    graph = Graph((1,), (ops.Clamp(volts[0], volts[-1]), ops.Exp()))
    options = {"input_bits": 10, "full_scale": {"low": 0, "high": 3.3}, "input_range": {"low": 1, "high": 9}}
    plan, program = planned(graph, brief_for(graph, volts), **options)
    counts, status = program.run(np.array([100, 512, 1023]))
    np.testing.assert_allclose(counts[:, 0] * plan.interface.resolution, np.exp([1, 1.65, 3.1]), atol=0.01)
    assert status.tolist() == [1, 0, 1]


def test_the_header_states_the_scale_of_inputs_that_are_not_whole(tmp_path):
    graph, x = mlp([2, 3, 1])
    built = deploy(graph, brief_for(graph, x), tmp_path)
    header = (tmp_path / "demo.h").read_text()
    steps = [float(step) for step in re.findall(r'"x\d" = code \* (\S+),', header)]
    (resolution,) = re.findall(r'"y0" = count \* (\S+),', header)
    counts, _ = on_host(tmp_path, np.rint(x / steps))
    np.testing.assert_allclose(counts * float(resolution), built.predict(x)[:, 0])


@pytest.mark.parametrize("inputs", [1, 2])
def test_narrow_ranges_far_from_zero_are_counted_from_an_origin(inputs, tmp_path):
    graph, x = mlp([inputs, 3, 1], ending=[ops.Scale(np.ones(1), np.full(1, 1e7))])
    x = x + 1e9
    graph = Graph((inputs,), (*opening(x), *graph.ops[2:]))
    brief = brief_for(graph, x)
    built = deploy(graph, brief, tmp_path)
    assert built.verified and np.abs(built.predict(x) - graph.predict(x)).max() < 0.05 * brief.error[0]
    header = (tmp_path / "demo.h").read_text()
    assert '"x0" = 1000000000 + code' in header and '"y0" = 10000000 + count' in header


def test_an_adc_too_coarse_for_the_data_is_pointed_out(tmp_path):
    built = deploy(THERMISTOR, brief_for(THERMISTOR, OHMS, 1e-3), tmp_path, input_bits=6, divider={"resistance": 1e4})
    (note,) = (note for note in built.notes if "rounding an input" in note)
    assert built.verified and built.input_rounding > 1 and f"{built.input_rounding:.3g}" in note


@pytest.mark.parametrize(
    ("x", "options", "message"),
    [
        (np.array([[5.0], [60_000]]), {"input_bits": 12}, "codes from 0 to 4095"),
        (np.array([[0.5], [3.1]]), {"input_bits": 12}, "not whole numbers"),
        (np.array([[0.5], [3.1]]), {"input_bits": 12, "full_scale": {"low": 0, "high": 2}}, "does not cover"),
        (np.array([[0.5], [3.1]]), {"input_range": {"low": 5, "high": 6}}, "none of the data"),
        (np.array([[0.5], [3.1]]), {"input_bits": 12, "divider": {"resistance": 10_000}}, "same unit"),
        (np.array([[0.5], [3.1]]), {"input_resolution": 1e-12}, "too fine"),
        (np.array([[0.5], [3.1]]), {"output_resolution": 1e-12}, "too fine"),
        (np.eye(2), {"arithmetic": "curve"}, "single input"),
        (np.eye(5), {"arithmetic": "surface"}, "2 to 4 inputs"),
        (np.eye(2), {"input_range": {"low": 0, "high": 1}}, "single input"),
    ],
)
def test_options_that_do_not_suit_the_data_are_refused(x, options, message):
    graph = Graph(x.shape[1:], (ops.Dense(np.ones((1, x.shape[1])), np.zeros(1)),))
    with pytest.raises(InputError, match=message):
        CortexM0(CortexM0.Options(**options)).check(brief_for(graph, x).problem)


@pytest.mark.parametrize(
    "options",
    [
        {"divider": {"resistance": 1}},
        {"input_bits": 8, "divider": {"resistance": 1}, "input_resolution": 1},
        {"input_bits": 8, "divider": {"resistance": 1}, "arithmetic": "int16"},
        {"name": "../x"},
    ],
)
def test_options_that_contradict_each_other_are_refused(options):
    with pytest.raises(pydantic.ValidationError):
        CortexM0.Options(**options)


def test_names_stay_text(tmp_path):
    nasty = '*/ #error no\n/* "\\ ??/\n温度\u202e\ud800\\'
    graph, x = light_sensor()
    folder = tmp_path / "空 格"
    brief = brief_for(graph, x, name=f"demo{nasty}", inputs=(nasty,), outputs=(nasty,), notice=nasty)
    assert deploy(graph, brief, folder, KL36Z64, name="demo").verified
    assert "温度" in (folder / "demo.h").read_text(encoding="utf-8")
    host_program(folder, HERE / "predict_on_host.c")
    assert not any(bytes(tmp_path) in file.read_bytes() for file in folder.rglob("*.*"))


@pytest.mark.parametrize(
    ("title", "name"),
    [("light-sensor", "light_sensor"), ("../温度", "model"), ("2 fast", "model_2_fast"), ("stdint", "model_stdint")],
)
def test_any_title_gives_a_c_name(title, name):
    assert c_name(title) == name


def test_two_models_link_side_by_side_from_cpp(tmp_path):
    need("gcc", "g++")
    (first, x), (second, rows) = light_sensor(), mlp([2, 3, 1])
    light = deploy(first, brief_for(first, x), tmp_path / "a", name="light", output_resolution=1)
    other = deploy(second, brief_for(second, rows), tmp_path / "b", CortexM4, name="board", input_resolution=1)
    (tmp_path / "sketch.cpp").write_text(
        '#include <cstdio>\n#include "a/light.h"\n#include "b/board.h"\n'
        "int main() { light_input code = 30000; board_input pair[] = {50, 60}; int32_t a, b;\n"
        "  light_init(nullptr); board_init(nullptr); light_predict(&code, &a); board_predict(pair, &b);\n"
        '  std::printf("%d %d %d", a, b, light_update(light_blob(), LIGHT_BLOB_BYTES)); }\n'
    )
    command("gcc", "-O2", *STRICT, "-c", "a/light.c", "b/board.c", cwd=tmp_path)
    command("g++", *STRICT, "sketch.cpp", "light.o", "board.o", "-o", "sketch", cwd=tmp_path)
    command("g++", *STRICT, "-fsyntax-only", "-xc++", "a/light.c", "b/board.c", cwd=tmp_path)
    a, b, refusal = map(int, command(tmp_path / "sketch").split())
    assert a == light.predict(np.array([[30_000]]))[0, 0]
    assert b * other.details["output_resolution"][0] == other.predict(np.array([[50, 60]]))[0, 0]
    assert refusal == 4  # no flash driver was given
