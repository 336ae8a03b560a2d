class UsageError(ValueError):
    """A user's mistake. The message is one line that names the cause and the cure."""


class Interrupted(UsageError):
    """A fault from outside, such as a full disk. The work so far is kept for the same command to resume from."""
