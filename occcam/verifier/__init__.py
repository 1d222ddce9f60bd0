"""The deep verifier, SFace: its file, its network and the thread that runs it."""
