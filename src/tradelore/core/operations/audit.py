"""Checkpoints, keys, proofs and redaction."""

from dataclasses import dataclass
from datetime import date, datetime
from typing import Annotated, Self

from pydantic import Field, model_validator

from tradelore.core.domain import validation as checked
from tradelore.core.operations.operation import READERS, Operation, Request

MIN_SECRET_CHARACTERS = 4


class SignCheckpoint(Request):
    """Sign the log as it stands, and the root of each UTC day that has ended."""


class CheckpointRequest(Request):
    """The newest signed checkpoint, or that of the end of a UTC day."""

    day: date | None = None


@dataclass(frozen=True, slots=True, kw_only=True)
class SignedCheckpoint:
    checkpoint: str
    """The signed note. Keep it where the book's writers cannot reach it."""
    size: int
    root: str
    day: str | None
    """The UTC day that it closes, if it closes one."""
    signed_at: datetime
    timestamped: bool


class KeysRequest(Request):
    """The book's public keys, oldest first."""


class RotateKey(Request):
    """Sign with a new key from now on. The old one endorses it."""

    lost: bool = False
    """The old key is gone, so nothing endorses the new one."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Key:
    key: str
    added_at: datetime
    endorsement: str | None
    """The signature with which the key before it handed over."""


@dataclass(frozen=True, slots=True)
class Keys:
    keys: tuple[Key, ...]


class ProveRequest(Request):
    """A proof of a verdict, or that the log extends an earlier checkpoint. It is checked without the book."""

    verdict_id: checked.Label | None = None
    earlier: checked.Text | None = None
    """A checkpoint."""

    @model_validator(mode="after")
    def _something_to_prove(self) -> Self:
        if not (self.verdict_id or self.earlier):
            raise ValueError("name a verdict, or give an earlier checkpoint")
        return self


@dataclass(frozen=True, slots=True, kw_only=True)
class ProvenEvent:
    event: str
    """Exactly as stored. Its UTF-8 bytes are the leaf."""
    path: tuple[str, ...]


@dataclass(frozen=True, slots=True, kw_only=True)
class Proof:
    format: str
    checkpoint: str
    keys: tuple[Key, ...]
    verdict: ProvenEvent | None
    policy: ProvenEvent | None
    earlier: str | None
    consistency: tuple[str, ...]


class RedactRequest(Request):
    """Erase free text for good: all that holds a secret, or a verdict's or a trade's, with its copies."""

    containing: Annotated[checked.Text, Field(min_length=MIN_SECRET_CHARACTERS)] | None = None
    verdict_id: checked.Label | None = None
    trade_id: checked.Label | None = None
    account: checked.Label | None = None

    @model_validator(mode="after")
    def _one_target(self) -> Self:
        if sum(each is not None for each in (self.containing, self.verdict_id, self.trade_id)) != 1:
            raise ValueError("name exactly one of: the text to erase, a verdict, a trade")
        return self


@dataclass(frozen=True, slots=True, kw_only=True)
class Redacted:
    texts: int


SIGN_CHECKPOINT = Operation("sign_checkpoint", SignCheckpoint, SignedCheckpoint, writes=True)
QUERY_CHECKPOINT = Operation("query_checkpoint", CheckpointRequest, SignedCheckpoint, roles=READERS)
QUERY_KEYS = Operation("query_keys", KeysRequest, Keys, roles=READERS)
ROTATE_KEY = Operation("rotate_key", RotateKey, Keys, writes=True)
PROVE = Operation("prove", ProveRequest, Proof, roles=READERS)
REDACT = Operation("redact", RedactRequest, Redacted, writes=True)
