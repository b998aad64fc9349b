"""Draw the learning curve of a run."""

import io
from collections.abc import Mapping, Sequence
from typing import Any

from matplotlib.figure import Figure


def learning_curve(records: Sequence[Mapping[str, Any]]) -> bytes:
    """Draw a PNG with a column for each stage: the loss above, and held-out accuracy below."""
    stages = list(dict.fromkeys(record["stage"] for record in records))
    figure = Figure(figsize=(1 + 4.5 * len(stages), 5.5), layout="constrained")
    axes = figure.subplots(2, len(stages), sharex="col", squeeze=False)
    for stage, above, below in zip(stages, axes[0], axes[1], strict=True):
        own = [record for record in records if record["stage"] == stage]
        losses, scores, blends = ([r for r in own if r["kind"] == kind] for kind in ("train", "validation", "blend"))
        marker = "." if len(losses) < 20 else ""
        above.plot([r["epoch"] for r in losses], [r["loss"] for r in losses], color="0.3", marker=marker)
        above.set(title=stage.upper(), ylabel="Training loss")
        below.set(xlabel="Epoch", ylabel="Held-out accuracy (%)")
        if not scores:
            below.text(0.5, 0.5, "Nothing was held out", ha="center", transform=below.transAxes)
            below.set_yticks([])
            continue
        for colour, (key, title) in enumerate({"overall": "overall", "in": "IN", "out": "OUT"}.items()):
            if count := scores[0][key]["n"]:
                shares = [100 * r[key]["accuracy"] for r in scores]
                below.plot([r["epoch"] for r in scores], shares, f"C{colour}o-", label=f"{title} (n = {count:,})")
                for r in blends:
                    below.plot(r["epoch"], 100 * r[key]["accuracy"], f"C{colour}*", markersize=11)
        below.axvline(max(scores, key=lambda r: r["score"])["epoch"], color="0.6", linestyle=":", label="best epoch")
        if blends:
            below.plot([], [], "k*", label="blended with the start")
        below.legend(fontsize="small")
    picture = io.BytesIO()
    figure.savefig(picture, format="png", dpi=110)
    return picture.getvalue()
