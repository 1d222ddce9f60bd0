"""Where each head is, from frame to frame. Nothing here knows a name."""
