"""The folder that holds an installation's state."""

import os
import secrets
from pathlib import Path

from django.core.exceptions import ImproperlyConfigured
from filelock import FileLock
from platformdirs import user_data_path


def find_home() -> Path:
    home = Path(os.environ.get("DELICATE_HOME") or user_data_path("delicate", appauthor=False))
    home = home.expanduser().resolve()
    try:
        home.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise ImproperlyConfigured(f"DELICATE_HOME {home}: {error.strerror}.") from error
    return home


def secret_key(home: Path) -> str:
    """This installation's key, made on first use and readable by its owner alone."""
    path = home / "secret_key"
    if not path.exists():
        with FileLock(home / "secret_key.lock"):
            if not path.exists():
                draft = path.with_suffix(".new")
                draft.touch(mode=0o600)
                draft.write_text(secrets.token_urlsafe(50))
                draft.replace(path)
    return path.read_text()
