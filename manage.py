#!/usr/bin/env python
from delicate_web.cli import main

if __name__ == "__main__":
    main()
