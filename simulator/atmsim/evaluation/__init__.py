"""Find plug-ins, ask them, hold their answers until the labels are known, and score them."""
