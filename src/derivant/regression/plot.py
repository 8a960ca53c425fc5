"""The picture of a fit on one predictor: the data, the line, and both bands."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from derivant.errors import DerivantError
from derivant.numeric.arguments import Array
from derivant.regression.design import Design
from derivant.regression.fit import Fit
from derivant.render.pictures import require_picture

_MANY = 2000  # points, beyond which they are drawn small and as pixels


def require_plottable(path: Path, design: Design) -> None:
    if len(design.predictors) != 1:
        raise DerivantError(f"a plot needs one predictor, not {len(design.predictors)}: choose it with --predictors")
    require_picture(path)


def draw(fit: Fit, design: Design, data: Array, response: str, level: float, also: Sequence[float] = ()) -> Figure:
    """`data` holds x and y as rows. The line reaches as far as the data, and to the values in `also`."""
    x, y = data
    grid = np.linspace(min(x.min(), *also, np.inf), max(x.max(), *also, -np.inf), 200)
    at = fit.predict(design.rows(grid[:, None].tolist()), level)
    figure = Figure(figsize=(7, 4.5), dpi=150, layout="constrained")
    axes, many, share = figure.subplots(), len(x) > _MANY, f"{100 * level:g}%"
    axes.plot(
        x, y, "o", color="0.25", markersize=1 if many else 4, rasterized=many, zorder=0 if many else 3, label="data"
    )
    axes.plot(grid, at.mean, color="C3", label="fitted mean")
    axes.fill_between(grid, at.mean_lower, at.mean_upper, color="C0", alpha=0.45, lw=0, label=f"{share} for the mean")
    axes.fill_between(grid, at.lower, at.upper, color="C0", alpha=0.18, lw=0, label=f"{share} for a new observation")
    axes.set_xlabel(design.predictors[0], parse_math=False)
    axes.set_ylabel(response, parse_math=False)
    axes.spines[["top", "right"]].set_visible(False)
    figure.legend(loc="outside upper center", ncols=4, frameon=False, fontsize="small")
    return figure
