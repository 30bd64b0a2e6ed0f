"""A policy's process: how it is started and asked, and what runs inside it."""
