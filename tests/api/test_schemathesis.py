import subprocess
import sys
from pathlib import Path

import pytest

from annotations.services.accounts import accounts
from annotations.services.quality import audit, double_review
from tests.core.test_learning import accept_all

SETTINGS = """
[parameters]
"path.slug" = "letters"

# Blank names and NUL characters are refused, which the schema cannot say.
[checks.positive_data_acceptance]
expected-statuses = ["2xx", 400, 403, 404, 409]

# These would take away the project, the token or the role with which the rest is tested.
[[operations]]
include-name-regex = "^(DELETE /api/(tokens/.*|projects/.slug./)|(PUT|DELETE) .*/members/.*)$"
enabled = false
"""
ROW = """
[[operations]]
include-path-regex = "/{kind}/.id./"
parameters = {{ "path.id" = {pk} }}
"""
OPTIONS = ["--checks=all", "--max-examples=3", "--seed=1"]


@pytest.mark.slow
@pytest.mark.fuzzing
@pytest.mark.parametrize("phase", ["coverage", "fuzzing"])
def test_the_api_keeps_to_its_schema(live_server, samples, lead, editor, tmp_path, phase):
    accept_all(editor, samples)
    rows = {
        "double-review": double_review.draw(lead, samples, 5).opinions.first(),
        "audits": (sample := audit.draw(lead, samples, 2)),
        "readings": sample.passages.first(),
        "documents": samples.documents.first(),
        "entities": samples.entities.first(),
        "mentions": samples.mentions.first(),
        "jobs": samples.jobs.first(),
    }
    real = "".join(ROW.format(kind=kind, pk=row.pk) for kind, row in rows.items())
    # The coverage phase tries ids that are not numbers, so it must be left to choose them.
    (tmp_path / "schemathesis.toml").write_text(SETTINGS + (real if phase == "fuzzing" else ""))
    token = f"Authorization: Bearer {accounts.create_token(lead, 'test')[1]}"
    run = [Path(sys.executable).with_name("schemathesis"), "run", f"{live_server.url}/api/schema/"]
    done = subprocess.run(
        [*run, "-H", token, f"--phases={phase}", *OPTIONS],
        cwd=tmp_path,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout
