"""The built-in runners. What they put into a test program is in ../reporters."""
