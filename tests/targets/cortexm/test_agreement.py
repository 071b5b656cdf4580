"""The integer reference, the C on the host and the C under an emulator are one function."""

import numpy as np
import pytest

from swarmfit import ops
from swarmfit_cortexm.costs import costs
from swarmfit_cortexm.target import CortexM0, CortexM4
from tests.targets.cortexm.graphs import brief_for, cnn, light_sensor, mlp, random_graph, widened
from tests.targets.cortexm.tools import HERE, STRICT, command, deploy, host_program, need, planned

SEEDS = range(24)


def choices(seed):
    graph, brief = random_graph(seed)
    if seed % 4 < 2 and "log" not in graph.operators:
        graph = widened(graph, *((0, 0) if len(graph.input_shape) > 1 else (0.25, 0.1)))
    kind = (CortexM0, CortexM4)[seed % 2]
    # A coarse input keeps down the number of codes, all of which are run.
    x = brief.problem.rows.x
    options = {"input_resolution": float(np.ptp(x)) / 3000} if x.shape[1:] == (1,) else {}
    loose = {"tolerance": float(np.ptp(brief.problem.rows.y) + 1e-9) / 10}
    return graph, brief, kind, options | ({}, {"arithmetic": "net"}, {"arithmetic": "int32"}, loose, {})[seed % 5]


@pytest.mark.parametrize("seed", SEEDS)
def test_random_graphs_agree_everywhere(seed, tmp_path):
    graph, brief, kind, options = choices(seed)
    built = deploy(graph, brief, tmp_path, kind, **options, **({"compiler": "zig"} if seed % 3 == 0 else {}))
    assert built.verified, built.notes

    plan, program = planned(graph, brief, kind, **options)
    if built.details["compiler"] == "gcc":
        guess = costs(program, plan.core)
        assert guess.flash_bytes == pytest.approx(built.flash_bytes, rel=0.3)
        assert guess.instructions == pytest.approx(built.instructions_max, rel=0.3)
    feed = plan.probes.codes.astype("i2" if plan.interface.short else "i4").tobytes()
    answers = np.frombuffer(command(host_program(tmp_path, HERE / "predict_on_host.c"), feed=feed), "i4")
    np.testing.assert_array_equal(answers.reshape(built.vectors, -1), np.column_stack(program.run(plan.probes.codes)))

    need("clang", "arm-none-eabi-gcc")
    processor = "-mcpu=cortex-m4" if kind is CortexM4 else "-mcpu=cortex-m0plus"
    for compiler in (
        ("clang",),
        ("clang", "--target=arm-none-eabi", processor),
        ("arm-none-eabi-gcc", "-mthumb", processor),
    ):
        command(*compiler, "-std=c99", "-ffreestanding", *STRICT, "-fsyntax-only", tmp_path / "demo.c")


def test_those_graphs_cover_every_operator_and_arithmetic():
    operators, stages, widths = set(), set(), set()
    for seed in SEEDS:
        graph, brief, kind, options = choices(seed)
        program = planned(graph, brief, kind, **options)[1]
        operators |= {getattr(op, "kind", op.name) for op in ops.walk(graph.ops)}
        stages |= {stage.kind for stage in program.stages}
        widths.add(program.arithmetic.weight_bits)
    assert operators >= {
        *("clamp", "scale", "log", "exp", "dense", "conv2d", "softmax", "piecewise"),
        *("relu", "tanh", "sigmoid", "max", "mean", "stochastic"),
    }
    assert stages >= {"load", "guard", "rescale", "log", "exp", "softmax", "layer", "curve"}
    assert widths == {8, 16, 32}


@pytest.mark.parametrize("seed", range(24, 54))
def test_an_estimate_has_the_arithmetic_and_the_tables_of_the_build(seed):
    graph, brief, kind, options = choices(seed)
    plan, program = planned(graph, brief, kind, **options)
    guess = kind(kind.Options(**options)).estimate(graph, brief)
    assert (guess.flash_bytes, guess.ram_bytes, guess.instructions) == costs(program, plan.core)


@pytest.mark.parametrize("kind", [CortexM0, CortexM4])
def test_qemu_and_unicorn_count_the_same_instructions(kind, tmp_path):
    need("qemu-system-arm")
    graph, x = mlp([3, 5, 2], "relu")
    qemu, unicorn = (
        deploy(graph, brief_for(graph, x), tmp_path / name, kind, emulator=name) for name in ("qemu", "unicorn")
    )
    assert (qemu.emulator, unicorn.emulator) == ("qemu", "unicorn")
    assert qemu.verified and unicorn.verified
    assert unicorn.instructions_mean == pytest.approx(qemu.instructions_mean, abs=1)
    assert unicorn.ram_bytes == qemu.ram_bytes


@pytest.mark.parametrize(
    ("made", "task", "flash", "instructions", "deviation"),
    [
        (light_sensor, "regression", 1024, (400, 250), 5e-4),
        (lambda: mlp([13, 27, 1]), "regression", 2048, (2800, 1300), 5e-4),
        (cnn, "classification", 20 * 1024, (400_000, 100_000), 5e-3),
    ],
)
def test_the_published_shapes_keep_their_budgets_and_their_estimates(
    made, task, flash, instructions, deviation, tmp_path
):
    need("arm-none-eabi-gcc", "qemu-system-arm")
    graph, x = made()
    brief = brief_for(graph, x, 0.2, task)
    for kind, most in zip((CortexM0, CortexM4), instructions, strict=True):
        built, guess = deploy(graph, brief, tmp_path / kind.__name__, kind), kind(kind.Options()).estimate(graph, brief)
        assert built.verified and built.max_deviation <= deviation
        assert built.flash_bytes <= flash and built.ram_bytes <= 2048 and built.instructions_max <= most
        assert guess.flash_bytes == pytest.approx(built.flash_bytes, rel=0.1)
        assert guess.ram_bytes == pytest.approx(built.ram_bytes, rel=0.1, abs=24)
        assert guess.instructions == pytest.approx(built.instructions_max, rel=0.15)
        np.testing.assert_allclose(guess.predict(x), built.predict(x), atol=2 * deviation * np.ptp(graph.predict(x)))
        built = deploy(graph, brief, tmp_path / f"{kind.__name__}-zig", kind, compiler="zig")
        assert built.verified and built.flash_bytes <= flash and built.instructions_max <= most
