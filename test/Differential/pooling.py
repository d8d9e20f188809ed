"""Applies the rule of `--check` to the elements of several runs together.

The rule takes literal's error as the measure of what rounding may cost. In a result with few
independent elements, literal can be right by luck. More draws of the inputs give the same rule
more elements. Those of the run that failed stay among them, and must be within its bound.
"""

import math
import re
from typing import NamedTuple

DRAWS = 16

VERDICT = re.compile(
    r"^check of result \d+: (passed|FAILED), relative error (\S+) \(allowed (\S+)\), "
    r"worst element (\S+) \(allowed (\S+)\)\n(  .*)?",
    re.MULTILINE,
)


class Figures(NamedTuple):
    error: float
    allowed_error: float
    worst: float
    allowed_worst: float

    @property
    def magnitude(self):
        """Makes relative errors absolute: for one element exactly, else up to a common factor."""
        return self.allowed_worst / self.allowed_error if self.allowed_error else 1


def read_figures(text):
    """Gives those of each result, or None if a failure is not a matter of degree."""
    results = []
    for verdict, *numbers, reason in VERDICT.findall(text):
        figures = Figures(*map(float, numbers))
        is_over = figures.error >= figures.allowed_error or figures.worst >= figures.allowed_worst
        is_gradual = is_over and figures.allowed_worst > 0 and not re.search("nan|inf", reason)
        if verdict == "FAILED" and not (is_gradual and all(map(math.isfinite, figures))):
            return None
        results.append(figures)
    return results or None


def pass_together(texts):
    runs = [read_figures(text) for text in texts]
    if not all(runs):
        return False
    for draws in zip(*runs, strict=True):
        error = math.hypot(*(draw.error * draw.magnitude for draw in draws))
        allowed = math.hypot(*(draw.allowed_error * draw.magnitude for draw in draws))
        worst = max(draw.worst for draw in draws)
        if error > allowed or worst > max(draw.allowed_worst for draw in draws):
            return False
    return True
