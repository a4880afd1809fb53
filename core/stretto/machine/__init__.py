"""The node tree, its state and its events. It is pure, and only `reducers` changes state."""
