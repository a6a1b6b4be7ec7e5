"""The real settings, in a home that is thrown away."""

import atexit
import os
import shutil
import tempfile

os.environ["DELICATE_HOME"] = tempfile.mkdtemp(prefix="delicate-tests-")
os.environ.pop("DELICATE_KB", None)
atexit.register(shutil.rmtree, os.environ["DELICATE_HOME"], ignore_errors=True)

from delicate_web.settings import *  # noqa: E402, F403
from delicate_web.settings import DATABASES, DELICATE_HOME  # noqa: E402

if DATABASES["default"]["ENGINE"].endswith("sqlite3"):
    # A file, so that threads and other processes share it as they do in use.
    DATABASES["default"]["TEST"] = {"NAME": DELICATE_HOME / "test.sqlite3"}
PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
# A test that wants Wikidata starts a stand-in and points this at it.
DELICATE_WIKIDATA_API = ""
