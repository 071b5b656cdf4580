"""SMS-EMOA."""

from typing import Any

from pymoo.algorithms.moo.sms import SMSEMOA

from swarmfit_pymoo.mixed import Mixed


class SmsEmoa(Mixed):
    def build(self) -> Any:
        # pymoo's `normalize` takes its ranges from infeasible points too. Without it, they come from feasible ones.
        return SMSEMOA(self.options.population, normalize=False, **self.operators)
