"""Writes the two computed tables in data/: `python -m swarmfit_scenarios.simulate`."""

import csv
from pathlib import Path

import numpy as np

DATA = Path(__file__).parent / "data"


def light_sensor() -> dict[str, list[list[object]]]:
    """A simulated GM5506 photoresistor under 915 ohms, read by a 16-bit ADC. Every third level tests."""
    rng = np.random.default_rng(0)
    lux = np.geomspace(1, 15_000, 26)
    ohms = 4000 * (lux / 10) ** -0.42
    codes = np.round(65535 * ohms / (ohms + 915) + rng.normal(0, 8, len(lux)))
    metered = lux * (1 + rng.normal(0, 0.01, len(lux)))
    rows: list[list[object]] = [[int(code), f"{value:.5g}"] for code, value in zip(codes, metered, strict=True)]
    training = [row for level, row in enumerate(rows, 1) if level % 3]
    return {"light-sensor.csv": [["adc", "lux"], *training], "light-sensor-test.csv": [["adc", "lux"], *rows[2::3]]}


def thermocouple() -> dict[str, list[list[object]]]:
    """The ITS-90 reference function of type K at every second degree."""
    from thermocouple_its90 import TypeK

    rows: list[list[object]] = [[f"{TypeK.emf(celsius):.6f}", celsius] for celsius in range(0, 1301, 2)]
    return {"thermocouple.csv": [["millivolts", "celsius"], *rows]}


if __name__ == "__main__":
    for name, table in (light_sensor() | thermocouple()).items():
        with (DATA / name).open("w", newline="") as file:
            csv.writer(file, lineterminator="\n").writerows(table)
