"""Install the development tools into .venv if need be, and test. Arguments go to pytest."""

import os
import sys

from environment import ROOT, become, prepare

if __name__ == "__main__":
    prepare("requirements-dev.txt")
    os.chdir(ROOT)
    become("-m", "pytest", *sys.argv[1:])
