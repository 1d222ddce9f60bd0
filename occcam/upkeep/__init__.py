"""Looking after an installation: `setup`, `doctor`, and moving data in and out."""
