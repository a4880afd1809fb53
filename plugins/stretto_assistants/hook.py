"""What assistants run as their hook. A script is compiled on every start, so all the work is in `guard`."""

import os
import sys

if __name__ == "__main__":
    # Python was started without site-packages, which are added only when the engine is needed.
    sys.path.append(os.path.dirname(os.path.dirname(__file__)))
    from stretto_assistants.guard.main import main

    main(*sys.argv[1:])
