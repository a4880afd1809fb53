"""A web application that embeds Stretto and has its own review page."""
