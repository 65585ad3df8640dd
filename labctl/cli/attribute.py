"""`labctl attribute`: training a model of painters, and attributing paintings with it."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, cast

import typer

from ..errors import InputError
from ..messages.status_text import printable
from .designed_lights import check_outputs
from .output import AsJson, json_path, progress_bars, show_json, show_lines, show_rows, tell, warn
from .reading import expand_paths

if TYPE_CHECKING:
    from ..imaging.attribution.collection import Progress
    from ..imaging.attribution.results import Evaluation, Prediction

app = typer.Typer(
    help="Attribute paintings to painters. It needs the vision extra.", no_args_is_help=True, rich_markup_mode=None
)
Device = Annotated[str | None, typer.Option(metavar="NAME", help="Like cpu or cuda:1. Or else a GPU, if there is one.")]


@contextmanager
def _step_progress() -> Iterator["Progress"]:
    """Show progress as a bar on a terminal, and as a line for each step in a log."""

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
    for path in (save, plot):
        if path:
            _check_writable(path.expanduser())
    feature_cache: Path | bool = cache or True  # True stands for the user's own folder
    if no_cache:
        feature_cache = False
    with _step_progress() as progress:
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
            cache=feature_cache,
            device=device,
            seed=seed,
            progress=progress,
        )
    evaluation = model.evaluation
    if save:
        model.save(save)
    if plot:
        from ..report.attribution import save_figure

        save_figure(evaluation, plot.expanduser())
    if as_json:
        show_json(evaluation.model_dump() | {"model": json_path(save)})
    else:
        _show_evaluation(evaluation)
        print(f"\nSaved {save}. `labctl attribute predict` uses it." if save else "\nNo model was kept. Give --save.")
    for name, reason in evaluation.left_out.items():
        warn(f"Left out {name}. {reason}")
    for warning in evaluation.warnings:
        warn(warning)


def _check_writable(path: Path) -> None:
    """Check that a file can be written before the training, which may take hours."""
    try:
        folder = next(parent for parent in path.absolute().parents if parent.exists())
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        raise InputError(f"{path} cannot be written: {error.strerror}. Name a file in another folder.") from error


def _show_evaluation(evaluation: "Evaluation") -> None:
    show_lines([*_accuracy_lines(evaluation), *_finetuning_lines(evaluation), ""])
    _show_combinations(evaluation)
    print(
        f"The model uses {evaluation.chosen}, with gamma {evaluation.gamma:g} and C {evaluation.c:g}, "
        "chosen on training works alone."
    )
    print("\nThe share of each painter's works that went to each:")
    _show_confusion(evaluation)


def _interval_text(interval: tuple[float, float]) -> str:
    low, high = interval
    return f"{low:.0%}-{high:.0%}"


def _accuracy_lines(evaluation: "Evaluation") -> Iterator[str]:
    """Describe the collection and the features, and the accuracy on held-out works."""
    works = sum(evaluation.artists.values())
    training = "fine-tuned" if evaluation.finetuned else "frozen"
    yield (
        f"{works:,} works by {len(evaluation.artists)} painters, in {evaluation.images:,} images. "
        f"Features: {evaluation.backbone}, {training}, with {evaluation.pooling} pooling."
    )
    yield f"Tested on {evaluation.tested_works:,} works, by {evaluation.method}, with 95% intervals:"
    yield f"  accuracy           {evaluation.accuracy:6.1%}  ({_interval_text(evaluation.interval)})"
    yield f"  balanced accuracy  {evaluation.balanced_accuracy:6.1%}  ({_interval_text(evaluation.balanced_interval)})"
    if len(evaluation.artists) > 3:
        yield f"  among the top 3    {evaluation.top_3_accuracy:6.1%}"
    yield f"  majority baseline  {evaluation.majority_baseline:6.1%}"
    yield f"  AUC                {evaluation.auc:6.3f}"


def _finetuning_lines(evaluation: "Evaluation") -> Iterator[str]:
    for space, epochs in evaluation.history.items():
        validation_losses = [epoch.validation_loss for epoch in epochs]
        kept = validation_losses.index(min(validation_losses))
        yield (
            f"The {space} branch's loss went from {epochs[0].loss:.2f} to {epochs[-1].loss:.2f}. Epoch {kept + 1} of "
            f"{len(epochs)} was kept, with {epochs[kept].validation_accuracy:.0%} of the validation images right."
        )


def _show_combinations(evaluation: "Evaluation") -> None:
    """Print the scores of each combination of colour spaces."""
    rows = [
        {
            "name": name,
            "accuracy": scores.accuracy,
            "interval": _interval_text(scores.interval),
            "balanced": scores.balanced_accuracy,
            "AUC": scores.auc,
            "chosen": evaluation.times_chosen.get(name, 0),
        }
        for name, scores in evaluation.combinations.items()
    ]
    show_rows(rows, {"accuracy": ".1%", "interval": "s", "balanced": ".1%", "AUC": ".3f", "chosen": "d"})


def _show_confusion(evaluation: "Evaluation") -> None:
    """Print the confusion matrix, with a numbered row and column for each painter."""
    rows = []
    columns = {"works": "d"}
    for number, (artist, counts) in enumerate(zip(evaluation.artists, evaluation.confusion, strict=True), 1):
        row = {"name": f"{number} {artist}", "works": evaluation.artists[artist]}
        for column, count in enumerate(counts, 1):
            row[str(column)] = f"{count / sum(counts):.0%}" if count else "."
        rows.append(row)
        columns[str(number)] = "s"
    show_rows(rows, columns)


@app.command()
def predict(
    model: Annotated[Path, typer.Argument(metavar="MODEL", help="From `attribute train --save`.")],
    images: Annotated[list[Path], typer.Argument(metavar="IMAGE...", help="Images, or folders of them.")],
    device: Device = None,
    as_json: AsJson = False,
) -> None:
    """Rank the model's painters for each image."""
    with _step_progress() as progress:
        from ..api.attribution import read_attribution

        trained = read_attribution(model, device=device)
        predictions = trained.predict(expand_paths(images), progress)
    problems = [each.problem for each in predictions if each.problem]
    if len(problems) == len(predictions):
        raise InputError("\n".join(map(printable, problems)))
    if as_json:
        show_json([each.model_dump() for each in predictions])
    else:
        rows = [_prediction_row(each) for each in predictions if not each.problem]
        show_rows(rows, {"artist": "", "probability": ".0%", "then": ""})
        tell(
            f"The probabilities presume that one of the model's {len(trained.evaluation.artists)} painters made the "
            f"work. On held-out works, its first choice was right for {trained.evaluation.accuracy:.0%}."
        )
    for warning in problems + trained.evaluation.warnings:
        warn(warning)


def _prediction_row(prediction: "Prediction") -> dict[str, Any]:
    """Make an image's row: the likeliest painter, the next two, and any reasons for doubt."""
    runners_up = ", ".join(f"{each.artist} {each.probability:.0%}" for each in prediction.ranking[1:3])
    notes = []
    if prediction.copy_of:
        notes.append(f"The model learnt from this picture, as {prediction.copy_of}.")
    if prediction.unfamiliar:
        notes.append("Unlike the training works, so perhaps by none of these painters.")
    if prediction.coarse:
        notes.append("Coarser than the training images, so trust it less.")
    return {
        "name": prediction.file,
        "artist": printable(str(prediction.artist)),
        "probability": prediction.probability,
        "then": printable(runners_up),
        "note": printable(" ".join(notes)),
    }
