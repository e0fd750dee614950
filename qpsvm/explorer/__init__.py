"""A local page on which the margin follows the points. Python does all the solving."""
