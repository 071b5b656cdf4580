"""Blobs, recalibration and the two slots."""

import ctypes
import json
import random
import shutil
import struct
import zlib

import numpy as np
import pytest

from swarmfit import DeployError, Graph, InputError, ops
from swarmfit_cortexm.blob import Blob
from swarmfit_cortexm.target import CortexM0, CortexM4
from tests.targets.cortexm.graphs import brief_for, light_sensor, mlp
from tests.targets.cortexm.tools import HERE, command, deploy, host_program, need, recalibrate

ERASE = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_void_p, ctypes.c_size_t)
PROGRAM = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_void_p, ctypes.c_void_p)


class Driver(ctypes.Structure):
    _fields_ = (("slot", ctypes.c_void_p * 2), ("erase", ERASE), ("program", PROGRAM))


class HostDevice:
    """The component on the host, with a flash that can lose power in the middle of an operation."""

    def __init__(self, version, scratch):
        need("gcc")
        command("gcc", "-O2", "-shared", "-fPIC", version.folder / "demo.c", "-o", scratch / "demo.so")
        self.library, self.size = ctypes.CDLL(str(scratch / "demo.so")), len(version.blob)
        self.library.demo_blob.restype = ctypes.c_void_p
        self.flash = np.full(2 * (self.size + 16), 0xFF, np.uint8)
        base = self.flash.ctypes.data
        self.driver = Driver(
            (base, base + self.size + 16),
            ERASE(lambda address, size: self._operate(address - base, b"\xff" * size, np.bitwise_or)),
            PROGRAM(lambda address, words: self._operate(address - base, ctypes.string_at(words, 8), np.bitwise_and)),
        )

    def boot(self):
        """The blob in use."""
        self.library.demo_init(ctypes.byref(self.driver))
        return ctypes.string_at(self.library.demo_blob(), self.size)

    def update(self, blob, cut=None, tear=None):
        """`tear(size)` gives the bits that operation number `cut` still changes."""
        self.operations, self.cut, self.tear = 0, cut, tear
        return self.library.demo_update(blob, ctypes.c_size_t(len(blob)))

    def _operate(self, at, content, combine):
        cells = self.flash[at : at + len(content)]
        changes = cells ^ combine(cells, np.frombuffer(content, np.uint8))
        if self.cut is None or self.operations < self.cut:
            cells ^= changes
        elif self.operations == self.cut:
            cells ^= changes & self.tear(len(cells))
        self.operations += 1
        return int(self.cut is not None and self.operations > self.cut)


def tears():
    noise = np.random.default_rng(0)
    yield lambda size: np.zeros(size, np.uint8)
    yield lambda size: np.full(size, 0xFF, np.uint8)
    for share in (0.02, 0.5, 0.98):
        yield lambda size, share=share: np.packbits(noise.random(8 * size) < share)
    yield lambda size: np.where(np.arange(size) < size // 2, 0xFF, 0).astype(np.uint8)
    yield lambda size: np.where(np.arange(size) < size // 2, 0, 0xFF).astype(np.uint8)


@pytest.mark.parametrize("blank", [0xFF, 0x00])
def test_a_power_cut_at_any_flash_operation_leaves_the_old_model_or_the_new(blank, versions, tmp_path):
    first, second, third = (version.blob for version in versions(CortexM0))
    device = HostDevice(versions(CortexM0)[0], tmp_path)
    device.flash[:] = blank
    # Into an empty slot, into the other, and over an older update in each.
    for old, new in ((first, second), (second, third), (third, first), (first, second)):
        before, outcomes = device.flash.copy(), set()
        assert device.boot() == old and device.update(new) == 0
        after = device.flash.copy()
        for cut in range(device.operations):
            for tear in tears():
                device.flash[:] = before
                device.boot()
                assert device.update(new, cut, tear) != 0
                outcomes.add(device.boot())
                assert device.update(new) == 0 and device.boot() == new
        assert outcomes == {old, new}
        device.flash[:] = after


def test_a_slot_that_decays_gives_way_to_the_one_before(versions, tmp_path):
    _, second, third = (version.blob for version in versions(CortexM0))
    device = HostDevice(versions(CortexM0)[0], tmp_path)
    device.boot()
    assert device.update(second) == device.update(third) == 0
    device.flash[-20] ^= 4
    assert device.boot() == second


def test_reflashed_firmware_ignores_the_updates_of_the_one_before(versions, tmp_path):
    original, recalibrated, _ = versions(CortexM0)
    device = HostDevice(original, tmp_path)
    device.boot()
    assert device.update(recalibrated.blob) == 0
    device.flash[4] ^= 1  # as if the slot had been written under other built-in parameters of the same layout
    assert device.boot() == original.blob


def spoilt(blob, chooser):
    """A blob that is cut short, too long, noise, or has bits flipped."""
    data = bytearray(blob)
    for _ in range(chooser.choice([1, 1, 2, 20])):
        data[chooser.randrange(chooser.choice([16, len(data)]))] ^= 1 << chooser.randrange(8)
    size = chooser.randrange(len(blob))
    other = [blob[:size], blob + bytes(1 + size % 9), chooser.randbytes(size), blob[:8] + chooser.randbytes(size)]
    return chooser.choice([bytes(data), bytes(data), *other])


def test_spoilt_blobs_are_refused_by_the_device_and_by_python(versions, tmp_path):
    original, good, newer = versions(CortexM0)
    folder = shutil.copytree(original.folder, tmp_path / "copy")
    chooser, parsed = random.Random(0), Blob.parse(newer.blob, "newer")
    bad = [blob for _ in range(2000) if (blob := spoilt(newer.blob, chooser)) != newer.blob]
    sound_but_wrong = [
        bytes(parsed._replace(layout=parsed.layout ^ 1)),
        bytes(parsed._replace(parameters=parsed.parameters[:-8])),
        b"SWF\x02" + newer.blob[4:],
    ]
    feed = b"".join(struct.pack("I", len(blob)) + blob for blob in [good.blob, *sound_but_wrong, *bad])
    program = host_program(folder, HERE / "update_on_host.c", HERE / "host_board.c")
    answers = np.frombuffer(command(program, feed=feed), np.uint8).reshape(-1, 1 + len(good.blob))
    assert answers[:4, 0].tolist() == [0, 2, 3, 1]
    assert len(answers) == 4 + len(bad) and answers[1:, 0].all()
    assert {row.tobytes() for row in answers[:, 1:]} == {good.blob}
    for blob in bad:
        with pytest.raises(InputError):
            Blob.parse(blob, "spoilt")


def test_the_stored_blob_of_format_1_opens_and_is_as_documented():
    data = (HERE / "format-1" / "parameters.bin").read_bytes()
    magic, version, layout, size, crc = struct.unpack_from("<3sBIII", data)
    assert (magic, version, size, crc) == (b"SWF", 1, len(data), zlib.crc32(data[:12] + data[16:]))
    assert Blob.parse(data, "stored") == (layout, data[16:])
    with pytest.raises(InputError, match=r"format 2.*Upgrade"):
        Blob.parse(b"SWF\x02" + data[4:], "newer")


def test_an_image_from_the_first_release_can_be_recalibrated(tmp_path):
    graph, x = light_sensor(0.03)
    assert recalibrate(graph, brief_for(graph, x), HERE / "format-1", tmp_path).verified


@pytest.mark.parametrize(("change", "message"), [({"version": 3}, "Upgrade"), ({"interface": 3}, "damaged")])
def test_a_newer_or_damaged_manifest_is_refused(change, message, tmp_path):
    folder = shutil.copytree(HERE / "format-1", tmp_path / "copy")
    (folder / "manifest.json").write_text(json.dumps(json.loads((folder / "manifest.json").read_text()) | change))
    graph, x = light_sensor()
    with pytest.raises(InputError, match=message):
        recalibrate(graph, brief_for(graph, x), folder, tmp_path / "new")


@pytest.mark.parametrize("drift", [-0.1, -0.03, 0.03, 0.1])
def test_a_drift_needs_no_reflash(drift, versions, tmp_path):
    graph, x = light_sensor(drift)
    built = recalibrate(graph, brief_for(graph, x), versions(CortexM0)[0].folder, tmp_path)
    assert built.verified
    np.testing.assert_allclose(built.predict(x), graph.predict(x), rtol=1e-3)


def test_a_net_takes_other_weights_and_ranges_until_they_need_a_reflash(tmp_path):
    graph, x = mlp([5, 9, 2])
    assert deploy(graph, brief_for(graph, x, 0.05), tmp_path / "old", CortexM4).verified

    def attempt(graph, x):
        return recalibrate(graph, brief_for(graph, x, 0.05), tmp_path / "old", tmp_path / "new", CortexM4)

    assert attempt(*mlp([5, 9, 2], seed=1, size=2)).verified
    tiny = [ops.Scale(np.full(5, 1e-3), np.zeros(5)), graph.ops[2], graph.ops[3], graph.ops[4]]
    for (other, rows), reason in (
        (mlp([5, 10, 2]), "layers"),
        (mlp([4, 9, 2]), "inputs or outputs"),
        ((Graph((5,), (*graph.ops[:2], *tiny, ops.Scale(np.full(2, 1e3), np.zeros(2)))), x), "tolerance"),
    ):
        with pytest.raises(DeployError, match=f"needs a reflash.*{reason}"):
            attempt(other, rows)


def test_outputs_that_outgrow_the_image_need_a_reflash(tmp_path):
    graph, x = mlp([2, 1], None)
    finest = float(np.abs(graph.predict(x)).max()) / 1e8
    assert deploy(graph, brief_for(graph, x), tmp_path / "old", output_resolution=finest).verified
    graph = Graph((2,), (*graph.ops, ops.Scale(np.full(1, 6.0), np.zeros(1))))
    with pytest.raises(DeployError, match=r"needs a reflash.*outputs.*saturate"):
        recalibrate(graph, brief_for(graph, x), tmp_path / "old", tmp_path / "new")


def test_a_curve_with_many_more_bends_needs_a_reflash(versions, tmp_path):
    graph, x = light_sensor()
    knots = np.linspace(x.min(), x.max(), 60)
    zigzag = np.stack([np.full(59, 5000.0), 4000 * (-1.0) ** np.arange(59)], axis=1)
    graph = Graph((1,), (graph.ops[0], ops.Piecewise(knots, zigzag[None])))
    with pytest.raises(DeployError, match=r"needs a reflash.*pieces"):
        recalibrate(graph, brief_for(graph, x), versions(CortexM0)[0].folder, tmp_path)
