"""From the aircraft's true states to what is observed of them: reports and recorder channels."""
