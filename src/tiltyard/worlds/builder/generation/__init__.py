"""The compiled insides of `TaskGenerator`.

A seed always gives the same task, so the order of the random draws here must never change.
"""
