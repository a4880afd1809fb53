"""`stretto setup`: carries out the adapters' plans, and remembers what it takes to undo them exactly."""
