"""An S3 server on loopback."""

import uuid

import pytest


@pytest.fixture(scope="module")
def s3_port():
    from moto.server import ThreadedMotoServer  # slow to import, and few tests need it

    server = ThreadedMotoServer("127.0.0.1", port=0, verbose=False)
    server.start()
    yield server.get_host_and_port()[1]
    server.stop()


@pytest.fixture
def s3_url(s3_port, monkeypatch):
    """Makes URLs on the loopback server. With keys and a region, no client looks elsewhere."""
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", "test")
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "test")
    monkeypatch.setenv("AWS_DEFAULT_REGION", "us-east-1")
    options = f"endpoint_override=127.0.0.1:{s3_port}&scheme=http&region=us-east-1"
    return lambda bucket: f"s3://{bucket}/profiles?{options}"


@pytest.fixture
def s3_place(s3_url, s3_port):
    """A URL in a new bucket."""
    import boto3

    bucket = uuid.uuid4().hex
    boto3.client("s3", endpoint_url=f"http://127.0.0.1:{s3_port}").create_bucket(Bucket=bucket)
    return s3_url(bucket)
