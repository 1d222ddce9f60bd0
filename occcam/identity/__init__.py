"""From the evidence along a track to a name, through a few named states."""
