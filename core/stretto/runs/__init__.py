"""What joins the machine, the artifacts and the registry: gates, dispatches, prompts and the next step."""
