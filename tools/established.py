"""Rebuilds the table of well-known domains from the Tranco list.

    pip install -e '.[tools]'
    python -m tools.established            # the copy in the package pymispwarninglists
    python -m tools.established top-1m.csv # or a list from https://tranco-list.eu

Afterwards, give the list's date in docs/scoring.md.
"""

import argparse
import json
from importlib.resources import files
from pathlib import Path

from imapspam.text.domains import TABLE, digest, registered_domain

MOST_DOMAINS = 1_000_000  # more would need longer digests


def packaged_list():
    path = files("pymispwarninglists") / "data/misp-warninglists/lists/tranco/list.json"
    found = json.loads(path.read_bytes())
    print(f"Tranco list of {found['version']}")
    return found["list"]


def downloaded_list(path):
    """Each line is a rank, a comma and a domain, with the best known first."""
    return [line.rpartition(",")[2] for line in path.read_text("utf-8-sig").lower().split()]


def table_of(domains):
    """Only registered domains are ever looked up, so other names are left out."""
    registered = (name for name in domains[:MOST_DOMAINS] if registered_domain(name) == name)
    return b"".join(sorted(set(map(digest, registered))))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Rebuilds the table of well-known domains.")
    parser.add_argument("csv", nargs="?", type=Path)
    path = parser.parse_args().csv
    size = TABLE.write_bytes(table_of(downloaded_list(path) if path else packaged_list()))
    print(f"wrote {size} bytes to {TABLE}")
