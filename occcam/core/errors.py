"""The one kind of failure that users are shown."""


class OcccamError(Exception):
    """A failure whose message is one line that names the cause and the fix."""
