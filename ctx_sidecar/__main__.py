import sys

from ctx_sidecar.cli import main

sys.exit(main())
