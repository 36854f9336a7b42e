"""What `atmsim compare` measures in each run, and what it concludes from all of them."""
