"""Upload URLs. Each carries, under a signature, all that its PUT needs to know."""

import hashlib
from urllib.parse import urlencode

import msgspec
from fastapi import HTTPException
from itsdangerous import BadData, URLSafeSerializer

from stream.clock import DAY, Clock
from stream.config.serve import Serve
from stream.store.connection import Store
from stream.store.references import Reference, References
from stream.store.transactions import Transaction
from stream.store.uploads import Upload, Uploads, signing_secret
from stream.web.upload.archive import read_upload

LIFETIME = 15 * 60
PATH = "/v1/uploads"

_RECEIPT_KEPT = 2 * DAY
"""As long as WhyLabs remembers an idempotency key."""


class Part(msgspec.Struct, frozen=True, array_like=True):
    reference: Reference
    number: int
    of: int


class Slot(msgspec.Struct, frozen=True, array_like=True):
    """Permission to upload one file: by itself, in a transaction, or as part of a reference."""

    name: str
    dataset: str
    time_ms: int = 0
    transaction_id: str | None = None
    part: Part | None = None


class Slots:
    def __init__(self, settings: Serve, store: Store, clock: Clock) -> None:
        self._settings = settings
        self._store = store
        self._clock = clock

    def urls(self, called_url: str, slots: list[Slot]) -> list[str]:
        base = str(self._settings.public_url or called_url).rstrip("/")
        signer, expires = self._signer(), int(self._clock()) + LIFETIME
        urls = []
        for slot in slots:
            query = urlencode({"signature": signer.dumps(msgspec.to_builtins((slot, expires)))})
            urls.append(f"{base}{PATH}/{slot.name}?{query}")
        return urls

    def redeem(self, name: str, signature: str) -> Slot:
        try:
            slot, expires = msgspec.convert(self._signer().loads(signature), tuple[Slot, int])
        except BadData:
            raise HTTPException(403, "The upload URL's signature does not match") from None
        if slot.name != name:
            raise HTTPException(403, "The upload URL's signature is for another file")
        if self._clock() > expires:
            raise HTTPException(403, "The upload URL has expired")
        return slot

    def fill(self, slot: Slot, data: bytes) -> None:
        """Filling a slot again changes nothing."""
        upload = Upload(slot.name, slot.time_ms, read_upload(data, self._settings))
        if slot.part:
            profiles = ((file.segment, file.profile) for file in upload.files)
            references = References(self._store, slot.dataset)
            references.save(slot.part.reference, profiles, slot.part.number, slot.part.of)
        elif slot.transaction_id:
            Transaction(self._store, slot.transaction_id, self._clock).add(upload)
        else:
            Uploads(self._store, slot.dataset, self._clock).add(upload, _RECEIPT_KEPT)

    def _signer(self) -> URLSafeSerializer:
        secret = signing_secret(self._store)
        return URLSafeSerializer(secret, signer_kwargs={"digest_method": hashlib.sha256})
