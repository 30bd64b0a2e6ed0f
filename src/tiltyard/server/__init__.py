"""The contest site. It is the only package that imports Django, and needs the extra `server`.

`startup.start` must run before any module that uses the models is imported.
"""
