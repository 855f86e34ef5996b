"""Errors, named by the response that they need."""


class Refused(Exception):
    """Trying again cannot help. The message tells a person what to change."""


class Unavailable(Exception):
    """A dependency is down or full. Nothing is lost: wait and try again."""


class Fatal(Refused):
    """This process can do no more of its work. Only a new one can."""
