"""The constants of visits and the lock, but for the user's `away_after` and `leave_after`."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class PresenceConfig:
    # Time
    longest_step_s: float = 5.0
    """A wait for a frame counts as watched time up to this length."""
    sleep_s: float = 30.0
    """A longer time with neither a frame nor a reason means that the machine was asleep."""
    warm_up_s: float = 3.0
    """The time needed to find and name everybody when the picture comes back."""

    # The log
    longest_period_s: float = 3600.0
    """Periods are cut up, so that pruning can take them away piece by piece."""
    longest_gap_s: float = 300.0
    """No visit spans more unwatched time than this."""
    save_visits_s: float = 2.0
    save_period_s: float = 30.0
    """The most that a crash takes off the end of a visit, and of a period."""

    # Strangers and onlookers
    glimpse_s: float = 0.5
    """An unnamed face that is in view for less is taken for a false detection."""
    same_place_heads: float = 1.5
    """A stranger who reappears within this many head widths continues the visit."""
    onlooker_break_s: float = 3.0
    """An onlooker's visit is not continued after a longer break, as the next may be another."""
    gaze_s: float = 2.0
    """Facing the camera for this long makes an onlooker."""
    facing_yaw_deg: float = 35.0
    facing_pitch_deg: tuple[float, float] = (-35.0, 30.0)
    """Uneven, because a laptop's camera looks up at people."""

    # What is covered
    worn_s: float = 4.0
    """How long a mask or sunglasses must stay on, or off, to be told. A sip is shorter."""
    young_visit_share: float = 0.25
    shortest_wait_s: float = 1.0
    """Early in a visit, `worn_s` is cut to `young_visit_share` of its age, but not below this."""
    worn_strip_share: float = 0.2
    """What is worn hides this share of the strips on both sides of the nose."""
    skin_shift_share: float = 0.3
    skin_contrast: float = 1.5
    """A hand's chromaticity differs from the face's by less than `skin_shift_share` of the face's
    distance from grey, and its brightness by less than this factor."""
    held_s: float = 120.0
    """How long any other change must last, since it is mostly a hand."""
    new_mask_share: float = 0.2
    """The share of rows that makes a new sighting when the same parts are covered."""

    # The lock
    warning_s: float = 5.0
    """`away-soon` comes this long before `away`."""
    intruder_s: float = 1.5
    """The screen locks this long after somebody else is known to have the seat."""
    vacated_s: float = 0.5
    """Once the desk has been empty this long, a body beside a new face is not the owner's."""
    newcomer_s: float = 2.2
    """The countdown is cut short for a newcomer who has faced the camera unnamed for this long."""
    naming_s: float = 1.0
    """The lock waits this much longer for an unclear face, which may be the owner's."""
    at_desk_width_share: float = 0.55
    """A head is at the desk if it has this share of the width that the user's usually has."""
    within_reach_frame_share: float = 0.2
    """A head is also at the desk at this share of the frame's short side, about a metre away."""
    seat_memory_s: float = 30.0
    """The time constant of the user's usual box."""
    shutter_s: float = 0.5
    """A closing shutter hides the user for this long before the picture is dark."""
    recent_input_s: float = 3.0
    """Somebody is still typing this long after their last input."""


CONFIG = PresenceConfig()
