"""The segments of a JPEG file's header."""

import re

from dl2g_plugin.errors import InputError

Segment = tuple[int, bytes]

TABLES, SCAN = 0xDB, 0xDA
_MARKER = re.compile(rb"\xff([\xc0-\xcf\xda-\xfe])(..)", re.DOTALL)


def split(data: bytes) -> tuple[list[Segment], bytes]:
    """The segments before the first scan, and the rest of the file."""
    segments: list[Segment] = []
    position = 2
    while match := _MARKER.search(data, position):
        if match[1][0] == SCAN:
            return segments, data[match.start() :]
        position = match.end() + int.from_bytes(match[2]) - 2
        segments.append((match[1][0], data[match.end() : position]))
    raise InputError("the JPEG holds no picture")


def join(segments: list[Segment], scans: bytes) -> bytes:
    header = (bytes([0xFF, marker]) + (len(body) + 2).to_bytes(2) + body for marker, body in segments)
    return b"".join([b"\xff\xd8", *header, scans])
