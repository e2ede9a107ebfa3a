"""The store's bytes and the log's hashes, written from docs/reference/store-format.md alone."""

import contextlib
import hashlib
import struct
import tarfile
from pathlib import Path

import lmdb

from .system import BIN, run


def key(seq):
    return struct.pack(">Q", seq)


def leaf(line):
    return hashlib.sha256(b"\0" + line).digest()


def root(leaves):
    if len(leaves) <= 1:
        return leaves[0] if leaves else hashlib.sha256().digest()
    half = 1 << (len(leaves) - 1).bit_length() - 1
    return hashlib.sha256(b"\1" + root(leaves[:half]) + root(leaves[half:])).digest()


def term(field, text):
    value = 2166136261
    for byte in bytes([field]) + text.encode():
        value = (value ^ byte) * 16777619 % 2**32
    return struct.pack(">I", value)


class Tables:
    def __init__(self, env, txn):
        self._env, self._txn = env, txn

    def _db(self, table):
        return self._env.open_db(table.encode(), self._txn, create=False)

    def items(self, table):
        return dict(self._txn.cursor(self._db(table)))

    def get(self, table, name):
        return self._txn.get(name, db=self._db(table))

    def put(self, table, name, value):
        self._txn.put(name, value, db=self._db(table))

    def delete(self, table, name):
        assert self._txn.delete(name, db=self._db(table))


@contextlib.contextmanager
def tables(home):
    """One write transaction on the store of a daemon that is stopped."""
    with lmdb.open(str(home / "store"), max_dbs=8, map_size=1 << 28) as env:
        with env.begin(write=True) as txn:
            yield Tables(env, txn)


def fixture(number, home):
    """A state folder that the first release of a format wrote. Never remake one: add another."""
    with tarfile.open(Path(__file__).parents[1] / f"data/store-v{number}.tar.xz") as archive:
        archive.extractall(home)
    return home


def audit(home, *args, **options):
    return run(BIN / "gatelatch", "audit", *args, "--home", home, **options)
