"""What a running protocol is given: the lamps, the meter, the operator's prompts and the observer's responses."""

from .context import Job, Plan, Request

__all__ = ["Job", "Plan", "Request"]
