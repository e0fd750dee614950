"""Writing results into docs/speed.md."""

import re
from pathlib import Path

import numpy as np

DOCS = Path(__file__).resolve().parent.parent / "docs"


def seconds(time):
    value, unit = (time, "s") if time >= 0.1 else (time * 1e3, "ms")
    return f"{float(f'{value:.3g}'):g} {unit}"


def ratio(value):
    return f"{value:.0f}" if value >= 10 else f"{value:.1f}" if value >= 0.1 else f"{value:.1g}"


def table(rows):
    """Markdown, from one dict a row."""
    lines = [rows[0], ["---"] * len(rows[0]), *([row[key] for key in rows[0]] for row in rows)]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def replace_section(page, name, text):
    """The page with new text between <!-- name --> and <!-- /name -->."""
    pattern = re.compile(f"<!-- {name} -->.*?<!-- /{name} -->", re.DOTALL)
    if not pattern.search(page):
        raise ValueError(f"The page has no <!-- {name} --> section. Put its two markers back.")
    return pattern.sub(lambda _: f"<!-- {name} -->\n{text}\n<!-- /{name} -->", page)


def write(name, text):
    path = DOCS / "speed.md"
    path.write_text(replace_section(path.read_text("utf-8"), name, text), "utf-8")


def plot(leads):
    """For each peer and problem, the peer's time over qpsvm's."""
    from matplotlib.figure import Figure

    figure = Figure(figsize=(7, 3.8), layout="constrained")
    ax, names = figure.subplots(), list(leads["sklearn"])
    styles = {
        "sklearn": ("scikit-learn", "#0072B2"),
        "sklearnex": ("scikit-learn-intelex", "#E69F00"),
    }
    for shift, (peer, (label, colour)) in zip((-0.2, 0.2), styles.items(), strict=True):
        values = np.array(list(leads[peer].values()))
        bars = ax.barh(
            np.arange(len(names)) + shift, values - 1, 0.38, left=1, color=colour, label=label
        )
        ax.bar_label(bars, [f"{ratio(value)} ×" for value in values], padding=3, fontsize=8)
    ax.set(xscale="log", xlabel="the peer's time to fit, over qpsvm's")
    ax.set_xticks(ticks := [1, 2, 5, 10, 20, 50, 100], map(str, ticks))
    ax.set_yticks(range(len(names)), names)
    ax.set_xlim(right=1.5 * max(max(lead.values()) for lead in leads.values()))
    ax.invert_yaxis()
    ax.spines[["top", "right"]].set_visible(False)
    figure.legend(loc="outside upper center", ncols=2, frameon=False)
    figure.savefig(DOCS / "speed.png", dpi=150)
