"""What each role may write and run, as data for guards and tools."""
