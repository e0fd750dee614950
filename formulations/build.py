"""Run the lessons, and write each one's Markdown page and images: python formulations/build.py."""

import ast
import io
import re
import sys
import warnings
from contextlib import redirect_stdout
from pathlib import Path

import jupytext
import matplotlib.pyplot as plt
from PIL import Image

from qpsvm.derivations import Document

HERE = Path(__file__).parent
LESSONS = sorted(HERE.glob("[0-9]_*.py"))
MOST_PIXELS = 900  # across an image


def run(source, namespace):
    """What a cell prints, and the value of its last line if that is an expression."""
    tree = ast.parse(source)
    last = tree.body.pop().value if isinstance(tree.body[-1], ast.Expr) else ast.Constant(None)
    last = ast.fix_missing_locations(ast.Expression(last))
    with redirect_stdout(io.StringIO()) as printed, warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".* is non-interactive")  # plt.show()
        exec(compile(tree, "<cell>", "exec"), namespace)
        value = eval(compile(last, "<cell>", "eval"), namespace)
    return printed.getvalue(), value


def write_image(figure, path):
    """A PNG with a palette, to keep the repository small."""
    stream = io.BytesIO()
    figure.savefig(stream, dpi=min(100, MOST_PIXELS / figure.get_figwidth()))
    image = Image.open(stream).convert("RGB").quantize(256, Image.Quantize.MAXCOVERAGE)
    image.save(path, optimize=True)


def page(lesson, folder=None):
    """The lesson's page and its variables. Images are drawn only if there is a folder for them."""
    plt.switch_backend("agg")
    plt.close("all")  # every open figure is taken for the cell's
    parts, namespace, images = [], {}, 0
    for cell in jupytext.read(lesson).cells:
        if cell.cell_type == "markdown":
            parts.append(cell.source)
            continue
        printed, value = run(cell.source, namespace)
        if isinstance(value, Document):  # a derivation stands in place of the line that asks for it
            parts.append(value.markdown().strip())
            continue
        parts.append(f"```python\n{cell.source.removesuffix('plt.show()').strip()}\n```")
        parts += [f"```text\n{printed}```"] * bool(printed)
        for figure in map(plt.figure, plt.get_fignums()):
            images += 1
            heading = re.findall(r"^#+ (.*)", "\n".join(parts), re.MULTILINE)[-1]
            name = f"images/{lesson.stem}_{images}.png"
            parts.append(f"![Figure: {heading}]({name})")
            if folder:
                write_image(figure, folder / name)
            plt.close(figure)
    footer = f"Generated from [{lesson.name}]({lesson.name}). [All lessons](README.md)."
    return "\n\n".join([*parts, "---", footer]) + "\n", namespace


if __name__ == "__main__":
    (HERE / "images").mkdir(exist_ok=True)
    for lesson in [HERE / Path(name).name for name in sys.argv[1:]] or LESSONS:
        lesson.with_suffix(".md").write_text(page(lesson, HERE)[0], encoding="utf-8")
        print(lesson.with_suffix(".md"))
