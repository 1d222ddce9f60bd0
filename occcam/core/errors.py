"""The failures that users are shown."""


class OcccamError(Exception):
    """A failure whose message is one line that names the cause and the fix."""


class NameTaken(OcccamError):
    """Somebody is enrolled under the name already, or is a leaver whose visits were kept."""

    def __init__(self, name: str, *, retired: bool = False) -> None:
        super().__init__(
            f"{name}'s face was removed and their visits were kept; "
            "pass replace=True to take them back, or choose another name"
            if retired
            else f"{name} is already enrolled; choose another name, or pass replace=True"
        )
        self.name, self.retired = name, retired


class FaceTaken(OcccamError):
    """The face would be named as somebody who is enrolled already."""

    def __init__(self, name: str) -> None:
        super().__init__(
            f"this face is already enrolled as {name}; "
            "pass twin=True if they are two people, or give that name and replace=True"
        )
        self.name = name
