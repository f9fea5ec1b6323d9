"""How any step says that the record cannot give a stiffness."""


class RefusalError(Exception):
    """The message is a sentence for the engineer: what was found, and what to try."""
