"""Packs that are kept in the store, so that every machine of a team has them."""
