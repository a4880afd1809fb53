"""For the authors of packs and plugins: scaffolds, checks and graphs."""
