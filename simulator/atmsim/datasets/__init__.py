"""The dataset folder, and the feed in which simulated and stored traffic meet."""
