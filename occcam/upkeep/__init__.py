"""Looking after an installation: the guided set-up, and the checks behind `doctor`."""
