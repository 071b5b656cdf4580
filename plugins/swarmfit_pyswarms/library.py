"""pyswarms' backend, loaded without the side effects of `import pyswarms`.

That import loads much of SciPy for topologies that are not used here. It also builds `Reporter` objects, as every
handler does again, and each of those opens report.log in the working directory and replaces the root log handlers.
So the installed backend is imported under a private name, beside a `Reporter` that only holds its logger. A user's own
`import pyswarms` is unaffected.
"""

import sys
from importlib import import_module
from importlib.util import find_spec
from types import ModuleType, SimpleNamespace

PRIVATE = "_swarmfit_pyswarms"


def _load_backend() -> ModuleType:
    installed = find_spec("pyswarms")
    if installed is None:
        raise ModuleNotFoundError("No module named 'pyswarms'", name="pyswarms")
    stand_ins: dict[str, dict[str, object]] = {
        PRIVATE: {"__path__": installed.submodule_search_locations},
        f"{PRIVATE}.utils.reporter": {"Reporter": SimpleNamespace},
    }
    for name, contents in stand_ins.items():
        sys.modules[name] = ModuleType(name)
        vars(sys.modules[name]).update(contents)
    return import_module(f"{PRIVATE}.backend")


backend = _load_backend()
