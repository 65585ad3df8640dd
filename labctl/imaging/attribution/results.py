"""What training reports, and what a prediction says."""

from pydantic import BaseModel

from .extractors import Recipe


class Scores(BaseModel, frozen=True):
    """How often held-out works were placed rightly, with 95% intervals."""

    accuracy: float
    interval: tuple[float, float]
    balanced_accuracy: float
    balanced_interval: tuple[float, float]
    auc: float


class ProbabilityBand(BaseModel, frozen=True):
    """The answers whose top probability lay in one fifth of the range."""

    share: float
    probability: float
    accuracy: float


class Epoch(BaseModel, frozen=True):
    """One pass of fine-tuning over the training works."""

    loss: float
    accuracy: float
    validation_loss: float
    validation_accuracy: float


class Mistake(BaseModel, frozen=True):
    """A held-out image that was given to the wrong painter."""

    file: str
    taken_for: str
    probability: float


class Evaluation(Scores, Recipe, frozen=True):
    """What training reports. The scores are of the whole procedure, its choices included, on unseen works."""

    weights: str | None
    seed: int
    method: str
    detail: int
    """No image shows more than a square of this many pixels a side."""
    images: int
    artists: dict[str, int]
    """The number of works by each."""
    tested_works: int
    top_3_accuracy: float
    majority_baseline: float
    confusion: list[list[float]]
    """In works, as a mean over the repeats. Rows are the true painters, in the order of `artists`."""
    combinations: dict[str, Scores]
    times_chosen: dict[str, int]
    chosen: str
    gamma: float
    c: float
    calibration: list[ProbabilityBand]
    mistakes: list[Mistake]
    history: dict[str, list[Epoch]]
    duplicates: list[list[str]]
    left_out: dict[str, str]
    warnings: list[str]


class Candidate(BaseModel, frozen=True):
    artist: str
    probability: float


class Prediction(BaseModel, frozen=True):
    """The painters, ranked for one image. A file that cannot be read has only its `problem`."""

    file: str
    artist: str | None = None
    probability: float | None = None
    ranking: list[Candidate] = []
    nearest: str | None = None
    """The most like it of the training images."""
    copy_of: str | None = None
    """The training image that it duplicates, which makes the answer no test."""
    unfamiliar: bool = False
    """It is unlike the training works, so perhaps by none of their painters."""
    coarse: bool = False
    """It has under about half of the training images' pixels, which makes the answer less sure than it says."""
    problem: str | None = None
