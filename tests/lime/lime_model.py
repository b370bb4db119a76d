"""LIME files and the SciDAC checksum in plain Python, to judge plait by."""

import struct
import zlib

BEGIN, END = 0x80, 0x40


def record(kind, payload, flags=BEGIN | END):
    header = struct.pack(">IHBBQ128s", 0x456789AB, 1, flags, 0, len(payload), kind)
    return header + payload + bytes(-len(payload) % 8)


def message(*records):
    last = len(records) - 1
    return b"".join(record(*one, BEGIN * (i == 0) | END * (i == last)) for i, one in enumerate(records))


def parse(data):
    """(type, flags, payload) of each record. Strict about everything."""
    records, at, ended = [], 0, True
    while at < len(data):
        magic, version, flags, reserved, size, kind = struct.unpack_from(">IHBBQ128s", data, at)
        start, at = at + 144, at + 144 + size + -size % 8
        assert (magic, version, reserved, bool(flags & BEGIN)) == (0x456789AB, 1, 0, ended)
        assert data[start + size : at] == bytes(-size % 8)
        ended = bool(flags & END)
        records.append((kind.rstrip(b"\0").decode(), flags, data[start : start + size]))
    assert ended
    assert at == len(data)
    return records


def checksum(data, site_size):
    sums = [0, 0]
    for site in range(len(data) // site_size):
        crc = zlib.crc32(data[site * site_size : (site + 1) * site_size])
        for which, bits in enumerate((site % 29, site % 31)):
            sums[which] ^= (crc << bits | crc >> (32 - bits)) & 0xFFFFFFFF
    return sums
