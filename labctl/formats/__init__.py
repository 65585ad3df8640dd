"""Reading and writing the files that users bring and take away: tables, exchange formats and images."""
