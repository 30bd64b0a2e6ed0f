"""Keeps members whose docstring begins with "Internal." out of the site's API reference."""

from griffe import Class, Extension


class HideInternal(Extension):
    """Removes them from each class that mkdocstrings reads."""

    def on_class_members(self, *, cls: Class, **_: object) -> None:
        for name, member in list(cls.members.items()):
            docstring = None if member.is_alias else member.docstring
            if docstring and docstring.value.startswith("Internal."):
                cls.del_member(name)
