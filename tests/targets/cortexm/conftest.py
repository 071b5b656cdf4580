from typing import NamedTuple

import numpy as np
import pytest

from tests.targets.cortexm.graphs import brief_for, light_sensor
from tests.targets.cortexm.tools import deploy, recalibrate


class Version(NamedTuple):
    folder: object
    deployment: object

    @property
    def blob(self):
        return (self.folder / "parameters.bin").read_bytes()

    def count(self, code):
        """What the firmware should answer."""
        (resolution,) = self.deployment.details["output_resolution"]
        return round(self.deployment.predict(np.array([[code]]))[0, 0] / resolution)


@pytest.fixture(scope="session")
def versions(tmp_path_factory):
    """For a target, the light sensor as deployed and after each of two recalibrations."""
    made = {}

    def of(kind):
        if kind not in made:
            root = tmp_path_factory.mktemp(kind.__name__)
            graph, x = light_sensor()
            made[kind] = [Version(root / "0", deploy(graph, brief_for(graph, x), root / "0", kind, input_bits=16))]
            for name, drift in (("1", 0.04), ("2", -0.05)):
                graph, x = light_sensor(drift)
                built = recalibrate(graph, brief_for(graph, x), root / "0", root / name, kind, input_bits=16)
                made[kind].append(Version(root / name, built))
            assert all(version.deployment.verified for version in made[kind])
        return made[kind]

    return of
