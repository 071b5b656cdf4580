"""pymoo's standard test problems, as functions to minimise."""

import numpy as np
from pydantic import Field
from pymoo.core.individual import calc_cv
from pymoo.problems import get_problem

import swarmfit
from swarmfit import Array, Function, InputError

MAX_DIMENSIONS = 100_000
WFG_SIZES = {"n_var": 10, "n_obj": 3}  # the only family for which pymoo has no default
EXAMPLES = "sphere, ackley, rastrigin, rosenbrock, griewank, g1 to g24, zdt1 to zdt4, dtlz1 to dtlz7, wfg1 to wfg9"


class StandardOptions(swarmfit.Options):
    problem: str = Field("sphere", max_length=100)
    """Its name in pymoo, such as "sphere", "rastrigin", "g6", "zdt1" or "dtlz2"."""
    dimensions: int | None = Field(None, ge=1, le=MAX_DIMENSIONS)
    """The number of variables, where the problem lets it vary. By default pymoo's."""
    objectives: int | None = Field(None, ge=1, le=20)
    """The number of objectives, where the problem lets it vary. By default pymoo's."""


class Standard(Function):
    Options = StandardOptions

    def __init__(self, options: StandardOptions) -> None:
        super().__init__(options)
        sizes = {key: size for key, size in (("n_var", options.dimensions), ("n_obj", options.objectives)) if size}
        name = options.problem.lower()
        defaults = WFG_SIZES if name.startswith("wfg") else {}
        try:
            self.problem = get_problem(name, **defaults)
        except Exception as error:  # pymoo raises plain Exception for an unknown name
            raise InputError(
                f"function.problem: pymoo cannot build {options.problem!r} from its name ({error}). Try {EXAMPLES}."
            ) from error
        if self.problem.vtype not in (float, None):
            raise InputError(f"function.problem: {name} does not have real variables. Try {EXAMPLES}.")
        usual = f"function.problem: {name} has {self.problem.n_var} dimensions and {self.problem.n_obj} objectives"
        # A problem of fixed size takes no such argument, even one that names the size it has.
        changed = {key: size for key, size in sizes.items() if size != getattr(self.problem, key)}
        try:
            self.problem = get_problem(name, **defaults | changed)
            self.low, self.high = (np.array(bound, float) for bound in self.problem.bounds())
            self.evaluate((self.low + self.high)[None] / 2)
            if any(getattr(self.problem, key) != size for key, size in sizes.items()):
                raise ValueError("its size is fixed")
            if self.problem.n_var < self.problem.n_obj - 1:
                raise ValueError("too few dimensions to span the front")
        except Exception as error:
            raise InputError(
                f"{usual}, and pymoo cannot give it the size asked for ({error}). "
                "Change or remove function.dimensions and function.objectives."
            ) from error
        self.objectives = self.problem.n_obj

    def evaluate(self, x: Array) -> tuple[Array, Array | None]:
        with np.errstate(all="ignore"):  # some problems are undefined on their bounds, where a point then fails
            objectives, inequalities, equalities = self.problem.evaluate(x, return_values_of=["F", "G", "H"])
        if not self.problem.has_constraints():
            return objectives, None
        return objectives, calc_cv(inequalities, equalities)
