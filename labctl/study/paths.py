"""Where a study is, and where its daemon keeps its own files."""

from pathlib import Path

from ..errors import InputError

PRIVATE_FOLDER = ".labctl"


def study_folder(path: str | Path) -> Path:
    folder = Path(path).resolve()
    if not any((folder / name).exists() for name in ("study.toml", "rig.toml", PRIVATE_FOLDER)):
        raise InputError(
            f"{folder} holds no study. Go to a study's folder, name it with `labctl -C FOLDER`, "
            "or start one with `labctl init FOLDER`."
        )
    return folder


def lit_mark(study: Path) -> Path:
    """Exists from before a real lamp is lit until it has acknowledged going dark, and so outlives a crash."""
    return study / PRIVATE_FOLDER / "lit"
