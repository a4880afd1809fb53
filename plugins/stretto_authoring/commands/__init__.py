"""`stretto pack` and `stretto plugin`."""
