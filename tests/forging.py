"""Edits stored files as a cheat would, with the checksums right."""

import json

from msgspec.structs import replace

from tiltyard.judge.episode.log import LogWriter, read_log


def rewrite(log, change):
    header, records = read_log(log.parent, log.name).open()
    writer = LogWriter()
    for record in change(header, *records):
        writer.write(record)
    log.write_bytes(writer.data())


def edit_json(path, change):
    stored = json.loads(path.read_text())
    change(stored)
    path.write_text(json.dumps(stored))


def elsewhere(header):
    return replace(header, versions=replace(header.versions, platform="another"))
