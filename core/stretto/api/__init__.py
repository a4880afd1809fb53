"""What a host application holds."""
