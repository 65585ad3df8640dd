"""`labctl attribute`."""

import json
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, cast

import typer

from ..errors import InputError
from ..messages.status_text import printable
from .app import AsJson, show, show_rows, tell
from .designs import check_outputs
from .reading import expanded

if TYPE_CHECKING:
    from ..imaging.attribution.collection import Progress
    from ..imaging.attribution.results import Evaluation, Prediction

app = typer.Typer(
    help="Attribute paintings to painters. It needs the vision extra.", no_args_is_help=True, rich_markup_mode=None
)
Device = Annotated[str | None, typer.Option(metavar="NAME", help="Like cpu or cuda:1. Or else a GPU, if there is one.")]
_PLAIN = {"simulated": False, "note": ""}


@contextmanager
def _steps() -> Iterator["Progress"]:
    """A bar on a terminal, and a line for each step in a log."""
    from .follow import progress_bars

    with progress_bars(transient=True) as bars:
        task = bars.add_task("starting", total=None, label="")

        def advance(step: str, done: int, total: int) -> None:
            if bars.disable and step != bars.tasks[0].description:
                tell(f"{step}...")
            bars.update(task, description=step, completed=done, total=total)

        yield advance


@app.command()
def train(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="It holds a folder of images for each painter.")],
    save: Annotated[Path | None, typer.Option(metavar="MODEL", help="Write the model, as HDF5.")] = None,
    plot: Annotated[Path | None, typer.Option(metavar="OUT.png", help="Draw the results, as PNG, SVG or PDF.")] = None,
    backbone: Annotated[
        str, typer.Option(metavar="NAME", help="densenet121, the paper's densenet169, or filters, which need no torch.")
    ] = "densenet121",
    weights: Annotated[
        str | None, typer.Option(metavar="FILE|DIR|random", help="The backbone's. Or else from Hugging Face, once.")
    ] = None,
    spaces: Annotated[str, typer.Option(metavar="LIST", help="The colour spaces to choose among.")] = "rgb,hsv,lab",
    pooling: Annotated[
        str | None, typer.Option(metavar="standard|weighted", help="Weighted with --finetune, and standard without.")
    ] = None,
    finetune: Annotated[bool, typer.Option("--finetune", help="Train the branches too. It wants a GPU.")] = False,
    epochs: Annotated[int | None, typer.Option(metavar="N", help="With --finetune; 30.")] = None,
    backward: Annotated[
        str | None, typer.Option(metavar="proportional|gradient", help="The pooling's rule. The paper's is the first.")
    ] = None,
    repeats: Annotated[
        int | None, typer.Option(metavar="N", help="Of the cross-validation; 5 for a small set.")
    ] = None,
    keep_duplicates: Annotated[
        bool, typer.Option("--keep-duplicates", help="Take near-duplicates for distinct works.")
    ] = False,
    cache: Annotated[Path | None, typer.Option(metavar="DIR", help="For features, in place of your user's.")] = None,
    no_cache: Annotated[bool, typer.Option("--no-cache", help="Neither read nor keep features.")] = False,
    device: Device = None,
    seed: Annotated[int, typer.Option(metavar="N")] = 0,
    as_json: AsJson = False,
) -> None:
    """Learn the painters, and say how well on works that were held out."""
    check_outputs(save, plot)
    if finetune and not save:
        raise InputError("--finetune takes long, and its model would be lost. Give --save.")
    for path in filter(None, (save, plot)):
        _check_writable(path.expanduser())
    with _steps() as progress:
        from ..api.attribution import train_attribution

        model = train_attribution(
            folder,
            backbone=backbone,
            weights=weights,
            spaces=spaces,
            pooling=cast(Any, pooling),
            finetune=finetune,
            epochs=epochs,
            backward=cast(Any, backward),
            repeats=repeats,
            keep_duplicates=keep_duplicates,
            cache=not no_cache and (cache or True),
            device=device,
            seed=seed,
            progress=progress,
        )
    found = model.evaluation
    if save:
        model.save(save)
    if plot:
        from ..report.attribution import save_figure

        save_figure(found, plot.expanduser())
    if as_json:
        show(found.model_dump() | {"model": save and str(save)}, True, [])
    else:
        _show_evaluation(found)
        print(f"\nSaved {save}. `labctl attribute predict` uses it." if save else "\nNo model was kept. Give --save.")
    for warning in [f"Left out {name}. {why}" for name, why in found.left_out.items()] + found.warnings:
        tell(f"Warning: {printable(warning)}")


def _check_writable(path: Path) -> None:
    """Before the training, which may take hours."""
    try:
        tempfile.TemporaryFile(dir=next(each for each in path.absolute().parents if each.exists())).close()
    except OSError as error:
        raise InputError(f"{path} cannot be written: {error.strerror}. Name a file in another folder.") from error


def _show_evaluation(found: "Evaluation") -> None:
    def span(interval: tuple[float, float]) -> str:
        return "{:.0%}-{:.0%}".format(*interval)

    how = "fine-tuned" if found.finetuned else "frozen"
    lines = [
        f"{sum(found.artists.values()):,} works by {len(found.artists)} painters, in {found.images:,} images. "
        f"Features: {found.backbone}, {how}, with {found.pooling} pooling.",
        f"Tested on {found.tested_works:,} works, by {found.method}, with 95% intervals:",
        f"  accuracy           {found.accuracy:6.1%}  ({span(found.interval)})",
        f"  balanced accuracy  {found.balanced_accuracy:6.1%}  ({span(found.balanced_interval)})",
        *[f"  among the top 3    {found.top_3_accuracy:6.1%}"] * (len(found.artists) > 3),
        f"  majority baseline  {found.majority_baseline:6.1%}",
        f"  AUC                {found.auc:6.3f}",
    ]
    for space, epochs in found.history.items():
        kept = min(range(len(epochs)), key=[each.validation_loss for each in epochs].__getitem__)
        lines.append(
            f"The {space} branch's loss went from {epochs[0].loss:.2f} to {epochs[-1].loss:.2f}. Epoch {kept + 1} of "
            f"{len(epochs)} was kept, with {epochs[kept].validation_accuracy:.0%} of the validation images right."
        )
    show({}, False, [*lines, ""])
    rows = [
        {"name": name, "accuracy": each.accuracy, "interval": span(each.interval), "balanced": each.balanced_accuracy}
        | {"AUC": each.auc, "chosen": found.times_chosen.get(name, 0), **_PLAIN}
        for name, each in found.combinations.items()
    ]
    show_rows(rows, False, {"accuracy": ".1%", "interval": "s", "balanced": ".1%", "AUC": ".3f", "chosen": "d"}, "note")
    print(
        f"The model uses {found.chosen}, with gamma {found.gamma:g} and C {found.c:g}, chosen on training works alone."
    )
    print("\nThe share of each painter's works that went to each:")
    rows = [
        {"name": f"{number} {artist}", "works": works, **_PLAIN}
        | {str(column): f"{count / sum(row):.0%}" if count else "." for column, count in enumerate(row, 1)}
        for number, ((artist, works), row) in enumerate(zip(found.artists.items(), found.confusion, strict=True), 1)
    ]
    show_rows(rows, False, {"works": "d"} | {str(number + 1): "s" for number in range(len(rows))}, "note")


@app.command()
def predict(
    model: Annotated[Path, typer.Argument(metavar="MODEL", help="From `attribute train --save`.")],
    images: Annotated[list[Path], typer.Argument(metavar="IMAGE...", help="Images, or folders of them.")],
    device: Device = None,
    as_json: AsJson = False,
) -> None:
    """Rank the model's painters for each image."""
    with _steps() as progress:
        from ..api.attribution import read_attribution

        trained = read_attribution(model, device=device)
        found = trained.predict(expanded(images), progress)
    read = [each for each in found if not each.problem]
    if not read:
        raise InputError("\n".join(printable(str(each.problem)) for each in found))
    if as_json:
        print(json.dumps([each.model_dump() for each in found]))
    else:
        show_rows([_row(each) for each in read], False, {"artist": "", "probability": ".0%", "then": ""}, "note")
        tell(
            f"The probabilities presume that one of the model's {len(trained.evaluation.artists)} painters made the "
            f"work. On held-out works, its first choice was right for {trained.evaluation.accuracy:.0%}."
        )
    for warning in [each.problem for each in found if each.problem] + trained.evaluation.warnings:
        tell(f"Warning: {printable(warning)}")


def _row(found: "Prediction") -> dict[str, Any]:
    others = ", ".join(f"{each.artist} {each.probability:.0%}" for each in found.ranking[1:3])
    notes = {
        f"The model learnt from this picture, as {found.copy_of}.": found.copy_of,
        "Unlike the training works, so perhaps by none of these painters.": found.unfamiliar,
        "Coarser than the training images, so trust it less.": found.coarse,
    }
    return _PLAIN | {
        "name": found.file,
        "artist": printable(str(found.artist)),
        "probability": found.probability,
        "then": printable(others),
        "note": printable(" ".join(note for note, applies in notes.items() if applies)),
    }
