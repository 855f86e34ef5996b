"""The WhyLabs calls that hand out upload URLs and steer transactions, and the PUT itself."""

import hashlib
from typing import Annotated, Any
from urllib.parse import unquote
from uuid import uuid4

from anyio import CapacityLimiter, SpooledTemporaryFile, to_thread
from fastapi import APIRouter, Depends, Header, HTTPException, Request, Response
from pydantic import BeforeValidator
from starlette.requests import ClientDisconnect

from stream.clock import Clock
from stream.config.section import Name
from stream.config.serve import Serve
from stream.errors import Refused
from stream.profile.keys import iso_time
from stream.store.connection import Store
from stream.store.references import Reference
from stream.store.transactions import Gone, State, Transaction, counted_traces
from stream.web.access import require_key
from stream.web.upload import bodies
from stream.web.upload.slots import PATH, Part, Slot, Slots

Reply = dict[str, Any]

_ORG = "/v0/organizations/{org}"
_MODEL = _ORG + "/dataset-profiles/models/{dataset}"
_MAX_JSON_BYTES = 4 * 1024 * 1024
_READERS = 2
"""Uploads decoded at once. More would take more memory and no less time."""
_WAITING_BYTES = 4 * 1024 * 1024
"""A larger upload waits for its turn in a temporary file."""


class UploadApi:
    """There is one organization: whichever a caller names."""

    def __init__(self, settings: Serve, store: Store, clock: Clock) -> None:
        self._settings = settings
        self._store = store
        self._clock = clock
        self._slots = Slots(settings, store, clock)
        self._readers = CapacityLimiter(_READERS)

    def router(self) -> APIRouter:
        keyed = APIRouter(dependencies=[Depends(require_key)], max_body_size=_MAX_JSON_BYTES)
        keyed.post("/v1/log/async")(self.log)
        keyed.post("/v1/transaction")(self.start)
        keyed.post("/v1/transaction/log")(self.write)
        keyed.get("/v1/transaction")(self.status)
        keyed.post("/v1/transaction/commit")(self.commit)
        keyed.post("/v1/transaction/abort")(self.abort)
        keyed.post(_ORG + "/log/reference/{dataset}")(self.reference)
        keyed.post(_MODEL + "/reference-profile")(self.segmented_reference)
        keyed.get(_MODEL + "/trace/{trace_id:path}")(self.trace)
        router = APIRouter(tags=["upload"])
        router.include_router(keyed)
        router.put(PATH + "/{name}", max_body_size=self._settings.max_upload)(self.put)
        return router

    def log(
        self,
        request: Request,
        body: bodies.Log,
        x_whylabs_resource: Annotated[Name, BeforeValidator(unquote), Header()],
        x_whylabs_idempotency_key: Annotated[str | None, Header()] = None,
    ) -> Reply:
        """Hands out the URL for an upload that counts as soon as it arrives."""
        name = uuid4().hex
        if x_whylabs_idempotency_key:
            name = hashlib.sha256(x_whylabs_idempotency_key.encode()).hexdigest()
        return self._offer(request, Slot(name, x_whylabs_resource, body.dataset_timestamp))

    def start(self, body: bodies.Start) -> Reply:
        """Opens a transaction."""
        expires = self._clock() + self._settings.transaction_lifetime
        transaction = Transaction.begin(self._store, body.dataset_id, expires, self._clock)
        return {
            "transactionId": transaction.id,
            "orgId": "org-0",
            "datasetId": body.dataset_id,
            "expirationTime": iso_time(expires),
            "aborted": False,
            "server": "streamprofile",
        }

    def write(self, request: Request, transaction_id: str, body: bodies.Log) -> Reply:
        """Hands out the URL for an upload that counts once its transaction commits."""
        transaction = self._transaction(transaction_id)
        if transaction.state() not in (State.OPEN, State.ABORTED):
            raise Gone
        slot = Slot(uuid4().hex, transaction.dataset, body.dataset_timestamp, transaction_id)
        return self._offer(request, slot)

    def status(self, transaction_id: str) -> Reply:
        """Names the uploads that have arrived."""
        transaction = self._transaction(transaction_id)
        if transaction.state() is State.GONE:
            raise Gone
        return {"files": transaction.files()}

    def commit(self, transaction_id: str) -> Reply:
        """Counts all of a transaction's uploads at once. A repeat changes nothing."""
        state = self._transaction(transaction_id).commit()
        if state is State.ABORTED:
            raise HTTPException(404, "Transaction has been aborted")
        if state is State.GONE:
            raise Gone
        return {}

    def abort(self, transaction_id: str) -> Reply:
        """Drops all of a transaction's uploads."""
        if self._transaction(transaction_id).abort() is not State.ABORTED:
            raise Gone
        return {}

    def reference(self, request: Request, org: str, dataset: Name, body: bodies.Reference) -> Reply:
        """Hands out the URL for a reference profile."""
        reply, urls = self._offer_reference(request, dataset, body, parts=1)
        return {**reply, "modelId": dataset, "uploadUrl": urls[0]}

    def segmented_reference(
        self, request: Request, org: str, dataset: Name, body: bodies.SegmentedReference
    ) -> Reply:
        """Hands out a URL for each segment. The reference profile shows once all have arrived."""
        segments = [segment.text() for segment in body.segments or ()]
        reply, urls = self._offer_reference(request, dataset, body, parts=len(segments) or 1)
        return {**reply, "datasetId": dataset, "segments": segments, "uploadUrls": urls}

    def trace(self, org: str, dataset: Name, trace_id: str) -> Reply:
        """Lists the counted uploads that carried this `whylabs.traceId` in their metadata."""
        times = counted_traces(self._store, dataset, trace_id, self._clock)
        traces = [{"traceId": trace_id, "datasetTimestamp": time} for time in times]
        return {"traces": traces, "isTruncated": False}

    async def put(self, request: Request, name: str, signature: str) -> Response:
        """Takes a whylogs file, or a ZIP of them. The signature stands in for the API key."""
        slot = await to_thread.run_sync(self._slots.redeem, name, signature)
        async with SpooledTemporaryFile(_WAITING_BYTES) as body:
            try:
                async for chunk in request.stream():
                    await body.write(chunk)
            except ClientDisconnect:
                raise Refused("the upload was cut short") from None
            await body.seek(0)
            async with self._readers:
                await to_thread.run_sync(self._slots.fill, slot, await body.read())
        return Response()

    def _transaction(self, transaction_id: str) -> Transaction:
        return Transaction(self._store, transaction_id, self._clock)

    def _offer(self, request: Request, slot: Slot) -> Reply:
        return {
            "id": slot.name,
            "modelId": slot.dataset,
            "uploadTimestamp": int(self._clock() * 1000),
            "uploadUrl": self._slots.urls(str(request.base_url), [slot])[0],
            "tags": {"tags": []},
        }

    def _offer_reference(
        self, request: Request, dataset: str, body: bodies.Reference, parts: int
    ) -> tuple[Reply, list[str]]:
        now = self._clock()
        timestamp = now if body.dataset_timestamp is None else body.dataset_timestamp / 1000
        reference = Reference.new(body.alias, timestamp, now)
        slots = [
            Slot(f"{reference.id}-{number}", dataset, part=Part(reference, number, parts))
            for number in range(parts)
        ]
        reply = {"id": reference.id, "alias": reference.alias, "uploadTimestamp": int(now * 1000)}
        return reply, self._slots.urls(str(request.base_url), slots)
