"""The journal on disk."""

from labctl.records.journal import Journal

FULL = 2  # SQLite's number for it; at NORMAL, a power cut can undo a commit to a write-ahead log


def test_a_live_journal_syncs_each_commit_to_the_disk(tmp_path):
    with Journal(tmp_path / "journal.sqlite", create=True) as journal:
        journal.go_live()
        assert journal._db.execute("PRAGMA synchronous").fetchone()[0] >= FULL
        assert journal._db.execute("PRAGMA fullfsync").fetchone() == (1,)
