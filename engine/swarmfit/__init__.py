"""swarmfit's public names. Each is imported on first use, so that `swarmfit --help` loads no numerical library."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from swarmfit import ops as ops
    from swarmfit.comparison.running import Comparison as Comparison
    from swarmfit.comparison.running import compare as compare
    from swarmfit.contracts.errors import DeployError as DeployError
    from swarmfit.contracts.errors import InputError as InputError
    from swarmfit.contracts.errors import SwarmfitError as SwarmfitError
    from swarmfit.contracts.levels import find_levels as find_levels
    from swarmfit.contracts.model import Candidate as Candidate
    from swarmfit.contracts.model import Constant as Constant
    from swarmfit.contracts.model import Explanation as Explanation
    from swarmfit.contracts.model import Fold as Fold
    from swarmfit.contracts.model import Goal as Goal
    from swarmfit.contracts.model import Model as Model
    from swarmfit.contracts.model import Problem as Problem
    from swarmfit.contracts.model import Rows as Rows
    from swarmfit.contracts.model import Trained as Trained
    from swarmfit.contracts.model import Vector as Vector
    from swarmfit.contracts.optimizer import Optimizer as Optimizer
    from swarmfit.contracts.optimizer import Scores as Scores
    from swarmfit.contracts.optimizer import Search as Search
    from swarmfit.contracts.options import Interval as Interval
    from swarmfit.contracts.options import Options as Options
    from swarmfit.contracts.scaling import Scaling as Scaling
    from swarmfit.contracts.source import Function as Function
    from swarmfit.contracts.source import Source as Source
    from swarmfit.contracts.source import Table as Table
    from swarmfit.contracts.target import Brief as Brief
    from swarmfit.contracts.target import Deployment as Deployment
    from swarmfit.contracts.target import Estimate as Estimate
    from swarmfit.contracts.target import Target as Target
    from swarmfit.estimators import SwarmClassifier as SwarmClassifier
    from swarmfit.estimators import SwarmRegressor as SwarmRegressor
    from swarmfit.fitting.running import fit as fit
    from swarmfit.graph.chain import Graph as Graph
    from swarmfit.graph.coverage import Coverage as Coverage
    from swarmfit.graph.coverage import Gap as Gap
    from swarmfit.host.hooks import Plugin as Plugin
    from swarmfit.host.hooks import hookimpl as hookimpl
    from swarmfit.host.job import Progress as Progress
    from swarmfit.host.limits import require_memory as require_memory
    from swarmfit.machine.compiling import cache_folder as cache_folder
    from swarmfit.machine.compiling import kernel as kernel
    from swarmfit.machine.hashing import mix as mix
    from swarmfit.machine.threads import thread_map as thread_map
    from swarmfit.minimizing import Minimum as Minimum
    from swarmfit.minimizing import function as function
    from swarmfit.minimizing import minimize as minimize
    from swarmfit.ops import Array as Array
    from swarmfit.runs.deploying import deploy as deploy
    from swarmfit.runs.handle import Run as Run
    from swarmfit.runs.handle import UnmetError as UnmetError
    from swarmfit.runs.opening import load as load
    from swarmfit.runs.opening import report as report
    from swarmfit.runs.prediction import Prediction as Prediction
    from swarmfit.runs.running import resume as resume
    from swarmfit.runs.running import run as run
    from swarmfit.runs.updating import recalibrate as recalibrate
    from swarmfit.runs.updating import upload as upload

_HOMES = {
    "machine.compiling": ("cache_folder", "kernel"),
    "contracts.model": (
        "Candidate",
        "Constant",
        "Explanation",
        "Fold",
        "Goal",
        "Model",
        "Problem",
        "Rows",
        "Trained",
        "Vector",
    ),
    "contracts.optimizer": ("Optimizer", "Scores", "Search"),
    "contracts.options": ("Interval", "Options"),
    "contracts.scaling": ("Scaling",),
    "contracts.source": ("Function", "Source", "Table"),
    "contracts.target": ("Brief", "Deployment", "Estimate", "Target"),
    "contracts.errors": ("DeployError", "InputError", "SwarmfitError"),
    "graph.chain": ("Graph",),
    "machine.hashing": ("mix",),
    "host.hooks": ("Plugin", "hookimpl"),
    "host.limits": ("require_memory",),
    "contracts.levels": ("find_levels",),
    "graph.coverage": ("Coverage", "Gap"),
    "machine.arrays": ("Array",),
    "comparison.running": ("Comparison", "compare"),
    "estimators": ("SwarmClassifier", "SwarmRegressor"),
    "fitting.running": ("fit",),
    "host.job": ("Progress",),
    "minimizing": ("Minimum", "function", "minimize"),
    "runs.deploying": ("deploy",),
    "runs.handle": ("Run", "UnmetError"),
    "runs.opening": ("load", "report"),
    "runs.prediction": ("Prediction",),
    "runs.running": ("resume", "run"),
    "runs.updating": ("recalibrate", "upload"),
    "machine.threads": ("thread_map",),
}


def __getattr__(name: str) -> Any:
    if name == "ops":
        return import_module("swarmfit.ops")
    for home, names in _HOMES.items():
        if name in names:
            value = globals()[name] = getattr(import_module(f"swarmfit.{home}"), name)
            return value
    raise AttributeError(f"module 'swarmfit' has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted(["ops", *(name for names in _HOMES.values() for name in names)])
