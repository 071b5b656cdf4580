"""swarmfit's public names. Each is imported on first use, so that `swarmfit --help` loads no numerical library."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from swarmfit import ops as ops
    from swarmfit.api.comparing import compare as compare
    from swarmfit.api.handles import Comparison as Comparison
    from swarmfit.api.handles import Run as Run
    from swarmfit.api.handles import load as load
    from swarmfit.api.handles import report as report
    from swarmfit.api.in_memory import options_of as options_of
    from swarmfit.api.in_memory import train as train
    from swarmfit.api.jobs import deploy as deploy
    from swarmfit.api.jobs import fit as fit
    from swarmfit.api.jobs import recalibrate as recalibrate
    from swarmfit.api.jobs import resume as resume
    from swarmfit.api.jobs import run as run
    from swarmfit.api.jobs import upload as upload
    from swarmfit.api.minimizing import Minimum as Minimum
    from swarmfit.api.minimizing import function as function
    from swarmfit.api.minimizing import minimize as minimize
    from swarmfit.contracts.errors import DeployError as DeployError
    from swarmfit.contracts.errors import InputError as InputError
    from swarmfit.contracts.errors import SwarmfitError as SwarmfitError
    from swarmfit.contracts.levels import find_levels as find_levels
    from swarmfit.contracts.metric import Metric as Metric
    from swarmfit.contracts.metric import both_classes as both_classes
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
    from swarmfit.contracts.options import Names as Names
    from swarmfit.contracts.options import Options as Options
    from swarmfit.contracts.options import Where as Where
    from swarmfit.contracts.scaling import Scaling as Scaling
    from swarmfit.contracts.section import Columns as Columns
    from swarmfit.contracts.section import Scored as Scored
    from swarmfit.contracts.section import Section as Section
    from swarmfit.contracts.sheet import Sheet as Sheet
    from swarmfit.contracts.source import Function as Function
    from swarmfit.contracts.source import Source as Source
    from swarmfit.contracts.source import Table as Table
    from swarmfit.contracts.target import Brief as Brief
    from swarmfit.contracts.target import Deployment as Deployment
    from swarmfit.contracts.target import Estimate as Estimate
    from swarmfit.contracts.target import Target as Target
    from swarmfit.graph.chain import Graph as Graph
    from swarmfit.graph.coverage import Coverage as Coverage
    from swarmfit.graph.coverage import Gap as Gap
    from swarmfit.host.hooks import Plugin as Plugin
    from swarmfit.host.hooks import hookimpl as hookimpl
    from swarmfit.host.job import Progress as Progress
    from swarmfit.host.limits import require_memory as require_memory
    from swarmfit.machine.arrays import Array as Array
    from swarmfit.machine.compiling import cache_folder as cache_folder
    from swarmfit.machine.compiling import kernel as kernel
    from swarmfit.machine.hashing import mix as mix
    from swarmfit.machine.threads import thread_map as thread_map
    from swarmfit.runs.folder import UnmetError as UnmetError
    from swarmfit.runs.prediction import Prediction as Prediction
    from swarmfit.training.result import Result as Result

_HOMES = {
    "swarmfit.api.comparing": ("compare",),
    "swarmfit.api.handles": ("Comparison", "Run", "load", "report"),
    "swarmfit.api.in_memory": ("options_of", "train"),
    "swarmfit.api.jobs": ("deploy", "fit", "recalibrate", "resume", "run", "upload"),
    "swarmfit.api.minimizing": ("Minimum", "function", "minimize"),
    "swarmfit.contracts.errors": ("DeployError", "InputError", "SwarmfitError"),
    "swarmfit.contracts.levels": ("find_levels",),
    "swarmfit.contracts.metric": ("Metric", "both_classes"),
    "swarmfit.contracts.model": (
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
    "swarmfit.contracts.optimizer": ("Optimizer", "Scores", "Search"),
    "swarmfit.contracts.options": ("Interval", "Names", "Options", "Where"),
    "swarmfit.contracts.scaling": ("Scaling",),
    "swarmfit.contracts.section": ("Columns", "Scored", "Section"),
    "swarmfit.contracts.sheet": ("Sheet",),
    "swarmfit.contracts.source": ("Function", "Source", "Table"),
    "swarmfit.contracts.target": ("Brief", "Deployment", "Estimate", "Target"),
    "swarmfit.graph.chain": ("Graph",),
    "swarmfit.graph.coverage": ("Coverage", "Gap"),
    "swarmfit.host.hooks": ("Plugin", "hookimpl"),
    "swarmfit.host.job": ("Progress",),
    "swarmfit.host.limits": ("require_memory",),
    "swarmfit.machine.arrays": ("Array",),
    "swarmfit.machine.compiling": ("cache_folder", "kernel"),
    "swarmfit.machine.hashing": ("mix",),
    "swarmfit.machine.threads": ("thread_map",),
    "swarmfit.runs.folder": ("UnmetError",),
    "swarmfit.runs.prediction": ("Prediction",),
    "swarmfit.training.result": ("Result",),
    "swarmfit_sklearn": ("SwarmClassifier", "SwarmRegressor"),
}


def __getattr__(name: str) -> Any:
    if name == "ops":
        return import_module("swarmfit.ops")
    for home, names in _HOMES.items():
        if name in names:
            value = globals()[name] = getattr(import_module(home), name)
            return value
    raise AttributeError(f"module 'swarmfit' has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted(["ops", *(name for names in _HOMES.values() for name in names)])
