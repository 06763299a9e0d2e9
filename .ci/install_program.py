"""Install a conda-forge package into a folder: install_program.py REQUIREMENT FOLDER"""

import sys
from pathlib import Path

from toruscast_service.hosting.conda import install

install(sys.argv[1], Path(sys.argv[2]).resolve())
