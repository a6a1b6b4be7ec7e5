"""Install DELICATE into .venv if need be, and run it. Arguments go to `delicate serve`."""

import sys

from environment import ROOT, become, prepare

if __name__ == "__main__":
    prepare("requirements.txt")
    become(str(ROOT / "manage.py"), "serve", *sys.argv[1:])
