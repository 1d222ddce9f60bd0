"""Time as presence counts it, and the log's periods of watching and not watching."""

import math

from occcam.core.records import ATTENDED, WATCHING, Period
from occcam.presence.config import CONFIG


class Clock:
    """Turns the source's times, which may repeat, leap or step back, into steady ones."""

    def __init__(self) -> None:
        self.time = math.nan
        """The source's time, for events and the log."""
        self.elapsed = 0.0
        """Seconds since the start, never running backwards. The lock counts these."""
        self.watched = 0.0
        """Seconds of watching. Visits count these."""
        self.step = 0.0
        """Seconds of watching since the previous frame."""
        self.period: Period | None = None
        self._seeing_since = 0.0

    @property
    def warm(self) -> bool:
        """Whether there has been time to find everybody since the picture came back."""
        return self.watched - self._seeing_since >= CONFIG.warm_up_s

    def advance(self, time: float, state: str) -> Period | None:
        """Move to `time`, from which the log has `state`. Returns the period that this ends."""
        period = self.period
        passed = time - self.time if period else 0.0
        asleep = period is not None and period.state in ATTENDED and passed > CONFIG.sleep_s
        leapt = asleep or passed < -CONFIG.longest_step_s
        unbroken = period is not None and period.state == state == WATCHING and not leapt

        self.time = time
        self.elapsed += max(passed, 0)
        self.step = min(max(passed, 0), CONFIG.longest_step_s) if unbroken else 0
        self.watched += self.step
        if not unbroken:
            self._seeing_since = self.watched

        if period and not leapt:
            self.period = period = period._replace(end=max(period.end, time))
            if period.state == state and time - period.start < CONFIG.longest_period_s:
                return None
        self.period = Period(state, time, time)
        return period
