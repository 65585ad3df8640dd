"""The functions behind `labctl.NAME`. They work on files and studies, and need no daemon."""
