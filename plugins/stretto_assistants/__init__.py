"""Sets up, guards and launches coding assistants. The guard imports this package, so it stays empty."""
