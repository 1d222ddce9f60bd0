"""The tuning of identity. A score is -log10 of a probability, so none depends on the model."""

from dataclasses import dataclass


@dataclass(frozen=True)
class IdentityConfig:
    first_wait_s: float = 0.09
    """The wait between the first looks at a face. Later waits are half its time in view."""
    routine_s: float = 5.0
    """The longest wait between looks."""
    unclear_s: float = 1.3
    """The longest wait between looks at a face that is neither named nor a stranger's."""
    urgent_s: float = 0.4
    """The longest wait between looks that are about to settle who it is."""
    single_look_margin: float = 0.7
    """One look gives a name by itself only if its score passes the threshold by this much."""
    tries: tuple[float, float] = (5, 16)
    """A stranger in a video has, in effect, this many tries at a name, at first and at most."""
    fresh_try_s: float = 4.0
    """A stranger who stays gains another try in this time."""
    support_score: float = 1.0
    """An unbroken track lowers the score that keeps a name by this much, and so does 2DPCA."""
    contradiction_s: float = 1.2
    """A track passes to somebody else once every look has said so for this long."""
    stranger_s: float = 0.5
    """An unnamed face is a stranger's once every look has said so for this long."""
    frontal_deg: float = 28
    """A face that is turned by less than this is frontal."""
    hurry_s: float = 2.0
    """A face that is new or in doubt gets a higher frame rate for this long."""
