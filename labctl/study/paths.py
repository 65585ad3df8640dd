"""Where a study is, and where its daemon keeps its own files."""

from pathlib import Path

from ..errors import InputError

PRIVATE_FOLDER = ".labctl"


def study_folder(path: str | Path) -> Path:
    """Give a folder's full path. Refuse one that holds no study."""
    folder = Path(path).resolve()
    if not any((folder / name).exists() for name in ("study.toml", "rig.toml", PRIVATE_FOLDER)):
        raise InputError(
            f"{folder} holds no study. Go to a study's folder, name it with `labctl -C FOLDER`, "
            "or start one with `labctl init FOLDER`."
        )
    return folder


def lit_mark(study: Path) -> Path:
    """Give the file that says that a real lamp may be lit.

    It exists from before a lamp is lit until the lamp has acknowledged going dark, and so outlives a crash.
    """
    return study / PRIVATE_FOLDER / "lit"
