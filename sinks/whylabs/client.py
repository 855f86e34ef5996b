"""The WhyLabs REST API: transactional and reference uploads. Times are epoch seconds."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from io import BytesIO
from typing import IO
from urllib.parse import quote, urlsplit

from sinks.errors import NotReceived, Rejected, SinkError, Unreachable
from sinks.whylabs import replies
from sinks.whylabs.account import Account
from sinks.whylabs.connection import Connection, Gone

MAX_UPLOADS = 450
"""The original server lists 500 uploads of a transaction, and commits only those. The rest of
the room is for the empty slots that retries leave."""
_OLDEST_KEPT = 5 * 365 * 24 * 3600


class Client:
    """Raises only `SinkError`. A call retries for up to `patience` seconds."""

    def __init__(self, account: Account, timeout: float = 30, patience: float = 60) -> None:
        self.account = account
        self._connection = Connection(account, timeout, patience)

    def upload_reference(self, dataset_id: str, alias: str, timestamp: float, file: bytes) -> str:
        """Returns the id of the new reference profile."""
        path = _org_path(self.account.org_id, "log", "reference", dataset_id)
        body = {"alias": alias, **_stamp(timestamp)}
        reference = self._connection.ask(replies.Reference, "POST", path, json=body)
        self._connection.put(reference.upload_url, BytesIO(file))
        return reference.id

    def upload_segmented_reference(
        self,
        dataset_id: str,
        alias: str,
        timestamp: float,
        segments: Sequence[tuple[Mapping[str, str], bytes]],
    ) -> str:
        """Takes each segment's tags and file. Returns the id of the new reference profile."""
        path = _model_path(self.account.org_id, dataset_id, "reference-profile")
        tagged = [{"tags": _tag_list(tags)} for tags, _ in segments]
        body = {"alias": alias, "segments": tagged, **_stamp(timestamp)}
        reference = self._connection.ask(replies.SegmentedReference, "POST", path, json=body)
        if len(reference.upload_urls) != len(segments):
            raise Rejected(f"{self.account.endpoint} did not give an upload URL for each segment")
        for url, (_, file) in zip(reference.upload_urls, segments, strict=True):
            self._connection.put(url, BytesIO(file))
        return reference.id

    @contextmanager
    def transaction(self, dataset_id: str) -> Iterator["Transaction"]:
        """Commits when the block ends, and aborts if it raises."""
        with self.staging(dataset_id) as transaction:
            yield transaction
            transaction.verify()
        self._commit_patiently(transaction)

    @contextmanager
    def staging(self, dataset_id: str) -> Iterator["Transaction"]:
        """A new transaction that is aborted if the block raises, and otherwise left open."""
        body = {"datasetId": dataset_id}
        started = self._connection.ask(replies.Started, "POST", "/v1/transaction", json=body)
        try:
            yield Transaction(self._connection, started)
        except BaseException:
            self.discard(started.transaction_id)
            raise

    def commit(self, transaction_id: str) -> None:
        """One try, since whether another is safe depends on the receiver and the date."""
        self._connection.call(
            "POST", "/v1/transaction/commit", params=_query(transaction_id), json={"verbose": True}
        )

    def abort(self, transaction_id: str) -> None:
        self._connection.call("POST", "/v1/transaction/abort", params=_query(transaction_id))

    def discard(self, transaction_id: str) -> None:
        """Aborts a transaction that nobody will commit. If that fails, it expires by itself."""
        with suppress(SinkError):
            self.abort(transaction_id)

    def has_trace(self, org_id: str, dataset_id: str, trace_id: str) -> bool:
        """True proves that a file with this trace id was ingested. False proves nothing."""
        try:
            path = _model_path(org_id, dataset_id, "trace", trace_id)
            return bool(self._connection.ask(replies.Traces, "GET", path).traces)
        except Rejected:
            return False

    def close(self) -> None:
        self._connection.close()

    def _commit_patiently(self, transaction: "Transaction") -> None:
        unanswered = False

        def attempt() -> None:
            nonlocal unanswered
            try:
                self.commit(transaction.id)
            except Unreachable as error:
                unanswered |= not isinstance(error, NotReceived)
                raise
            except Gone:
                # The original server forgets a transaction once it has committed it.
                if transaction.is_streamprofile or not unanswered:
                    raise

        try:
            self._connection.retrying(attempt)
        except SinkError as error:
            if not unanswered:
                raise
            raise Rejected(
                f"transaction {transaction.id} may or may not have been committed, so look "
                f"before you upload again: {error}"
            ) from None


class Transaction:
    def __init__(self, connection: Connection, started: replies.Started) -> None:
        self.id = started.transaction_id
        self.org_id = started.org_id or ""
        self.expires = started.expiration_time.timestamp()
        self.is_streamprofile = started.server == "streamprofile"
        self._connection = connection
        self._names: list[str] = []

    def keeps(self, timestamp: float) -> bool:
        """The original server accepts data over five years old, and then discards it."""
        # The age is taken at expiry, since a commit may be held up until then.
        return self.is_streamprofile or timestamp >= self.expires - _OLDEST_KEPT

    def upload(self, timestamp: float, file: IO[bytes]) -> None:
        """Stages a whylogs file, or a ZIP of them."""
        if len(self._names) >= MAX_UPLOADS and not self.is_streamprofile:
            raise Rejected(f"this receiver takes at most {MAX_UPLOADS} uploads in a transaction")
        file.seek(0)
        slot = self._connection.ask(
            replies.Slot,
            "POST",
            "/v1/transaction/log",
            params=_query(self.id),
            headers={"X-WhyLabs-File-Extension": "ZIP" if file.read(2) == b"PK" else "BIN"},
            json={"segmentTags": [], **_stamp(timestamp)},  # each file names its own segment
        )
        self._connection.put(slot.upload_url, file)
        self._names.append(_last_part(urlsplit(slot.upload_url).path))

    def verify(self) -> None:
        """Commit passes over a missing file in silence, so look first."""
        status = self._connection.ask(
            replies.Status, "GET", "/v1/transaction", params=_query(self.id)
        )
        if missing := set(self._names).difference(map(_last_part, status.files)):
            raise Unreachable(
                f"transaction {self.id} lacks {len(missing)} of its {len(self._names)} uploads"
            )


def _stamp(timestamp: float) -> dict[str, int | None]:
    # With a region, the original stages files in a bucket where commit never looks.
    return {"datasetTimestamp": round(timestamp * 1000), "region": None}


def _query(transaction_id: str) -> dict[str, str]:
    return {"transaction_id": transaction_id}


def _tag_list(tags: Mapping[str, str]) -> list[dict[str, str]]:
    return [{"key": key, "value": value} for key, value in tags.items()]


def _last_part(path: str) -> str:
    return path.rpartition("/")[2]


def _org_path(org_id: str, *parts: str) -> str:
    if not org_id:
        raise Rejected("end the API key with :<org id>, or set WHYLABS_DEFAULT_ORG_ID")
    return "/v0/organizations/" + "/".join(quote(part, safe="") for part in (org_id, *parts))


def _model_path(org_id: str, dataset_id: str, *parts: str) -> str:
    return _org_path(org_id, "dataset-profiles", "models", dataset_id, *parts)
