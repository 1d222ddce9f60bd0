"""The tuning of identity. A score is -log10 of a probability, so none depends on the model."""

from dataclasses import dataclass


@dataclass(frozen=True)
class IdentityConfig:
    first_wait_s: float = 0.09
    """Between the first looks at a face. Later waits are half the time since it last changed."""
    routine_s: float = 5.0
    """The longest wait between looks."""
    urgent_s: float = 0.4
    """And the longest while they are about to settle something."""
    better_view: float = 0.2
    """A view that is so much better than the last look's, from 0 to 1, gets a look at once."""
    single_look_margin: float = 0.7
    """By which one look must pass the threshold to give a name alone."""
    tries: tuple[float, float] = (5, 16)
    """A stranger in a video has, in effect, so many tries at a name, at first and at most."""
    fresh_try_s: float = 4.0
    """They get one more after so long."""
    support_score: float = 1.0
    """Keeping a name takes so much less for an unbroken track, and again if 2DPCA agrees."""
    contradiction_s: float = 1.2
    """For which every look must say "somebody else" to end a name."""
    stranger_s: float = 0.5
    """And to make a stranger of a face that has had none."""
    frontal_deg: float = 28
    """As far as a view is graded clear."""
    hurry_s: float = 2.0
    """For which a face that is new or in doubt is worth a higher frame rate."""
