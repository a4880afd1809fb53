"""What assistants run as their hook. A script is compiled on every start, so all the work is in `guard`."""

import os
import sys

if __name__ == "__main__":
    # Python was started without site-packages, which are added only when the engine is needed.
    packages = os.path.dirname(os.path.dirname(__file__))
    sys.path.append(packages)
    if os.path.basename(packages) == "plugins":  # A checkout has its packages in several folders.
        sys.path.append(os.path.join(os.path.dirname(packages), "hookspecs"))
    from stretto_assistants.guard.main import main

    main(*sys.argv[1:])
