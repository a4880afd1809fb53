"""`stretto ship`: commits a completed run's change, pushes it and opens a pull request."""
