"""A measured figure beside its target."""

import math
from dataclasses import dataclass

HEADINGS = ["measure", "figure", "target", ""]


@dataclass(frozen=True)
class Verdict:
    measure: str
    figure: float
    at_least: float = -math.inf
    at_most: float = math.inf

    @property
    def met(self) -> bool:
        return self.at_least <= self.figure <= self.at_most

    def row(self) -> list[str]:
        bounds = {"at least": self.at_least, "at most": self.at_most}
        target = ", ".join(
            f"{name} {bound:,g}" for name, bound in bounds.items() if math.isfinite(bound)
        )
        figure = f"{self.figure:,.0f}" if self.figure >= 100 else f"{self.figure:.3g}"
        return [self.measure, figure, target, "" if self.met else "MISSED"]
