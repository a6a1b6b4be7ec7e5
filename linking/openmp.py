"""One OpenMP runtime for a process on macOS.

The wheels of torch, FAISS and scikit-learn each hold a copy of LLVM's libomp. The second copy to
start aborts the process. KMP_DUPLICATE_LIB_OK hides that check, and then the copies' threads crash
in one another's code. So the other two are made links to torch's copy, which is loaded once.
"""

import os
import sys
import warnings
from importlib.util import find_spec
from pathlib import Path

from linking.files import replacing

SHARED = "torch", "lib/libomp.dylib"
COPIES = ("faiss", ".dylibs/libomp.dylib"), ("sklearn", ".dylibs/libomp.dylib")


def _locate(package: str, file: str) -> Path | None:
    """Without importing the package. A build from conda-forge has no copy of its own."""
    spec = find_spec(package)
    path = Path(spec.origin).parent.resolve() / file if spec and spec.origin else None
    return path if path and os.path.lexists(path) else None


def share_runtime() -> None:
    """Call it before any of the three is imported. It also mends what an upgrade has undone."""
    shared = _locate(*SHARED) if sys.platform == "darwin" else None
    if not shared:
        return
    for copy in filter(None, (_locate(*place) for place in COPIES)):
        if copy.resolve() != shared.resolve():
            try:
                with replacing(copy) as draft:
                    draft.symlink_to(os.path.relpath(shared, copy.parent))
            except OSError as error:
                warnings.warn(
                    f"Linking will crash with two OpenMP runtimes: {copy} cannot be replaced "
                    f"({error.strerror}). Run “delicate check” once as the user who installed it.",
                    stacklevel=2,
                )
