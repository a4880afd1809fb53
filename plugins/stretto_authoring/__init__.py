"""Tools for the authors of packs and plugins."""
