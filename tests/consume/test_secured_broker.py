"""A broker of its own, which wants SASL/SCRAM over TLS on a second port and may be killed."""

import pytest
import trustme
from confluent_kafka.admin import ScramCredentialInfo, ScramMechanism, UserScramCredentialUpsertion
from cryptography.hazmat.primitives import serialization as pem

from stream.consume.cluster import Cluster
from stream.errors import Unavailable
from tests.support.broker import new_broker
from tests.support.kafka import Kafka
from tests.support.waiting import free_port, wait_until

PASSWORD = "correct horse"


@pytest.fixture(scope="module")
def authority():
    return trustme.CA()


@pytest.fixture(scope="module")
def broker(tmp_path_factory, authority):
    certificate = authority.issue_cert("127.0.0.1")
    key = pem.load_pem_private_key(certificate.private_key_pem.bytes(), None)
    pkcs8 = key.private_bytes(pem.Encoding.PEM, pem.PrivateFormat.PKCS8, pem.NoEncryption())
    folder = tmp_path_factory.mktemp("secured")
    (folder / "keystore.pem").write_bytes(pkcs8 + certificate.cert_chain_pems[0].bytes())
    settings = {
        "broker.session.timeout.ms": 3000,  # a killed broker cannot return any sooner
        "broker.heartbeat.interval.ms": 300,
        "ssl.keystore.type": "PEM",
        "ssl.keystore.location": "keystore.pem",
        "sasl.enabled.mechanisms": "SCRAM-SHA-512",
        "listener.name.sasl_ssl.scram-sha-512.sasl.jaas.config": (
            "org.apache.kafka.common.security.scram.ScramLoginModule required;"
        ),
    }
    with new_broker(folder, listeners={"SASL_SSL": free_port()}, settings=settings) as broker:
        yield broker


@pytest.fixture(scope="module")
def secured_kafka(broker):
    kafka = Kafka(broker.address)
    scram = ScramCredentialInfo(ScramMechanism.SCRAM_SHA_512, 4096)
    user = UserScramCredentialUpsertion("profiler", scram, PASSWORD.encode())
    kafka.admin.alter_user_scram_credentials([user])["profiler"].result()
    return kafka


@pytest.fixture
def kafka(secured_kafka):
    return secured_kafka


@pytest.fixture
def rig(rig, broker, authority):
    rig.settings["kafka"] |= {
        "bootstrap.servers": f"127.0.0.1:{broker.ports['SASL_SSL']}",
        "security.protocol": "SASL_SSL",
        "sasl.mechanism": "SCRAM-SHA-512",
        "sasl.username": "profiler",
        "sasl.password": PASSWORD,
        "ssl.ca.pem": authority.cert_pem.bytes().decode(),
        "reconnect.backoff.max.ms": 500,
    }
    rig.new_topic(partitions=2)
    return rig


def test_a_consumer_signs_in_and_outlives_a_crash_of_the_broker(rig, broker):
    rig.send(50)
    consumer = rig.consumer()
    rig.read(consumer)

    broker.stop()
    rig.run(consumer, until=lambda: consumer.status().kafka_error)
    broker.start()

    rig.send(30)
    consumer.drain()
    rig.assert_counted()
    rig.run(consumer, until=lambda: not consumer.status().kafka_error)


def test_a_wrong_password_is_named_as_the_cause_and_not_shown(rig):
    rig.settings["kafka"]["sasl.password"] = "wrong horse"
    cluster = Cluster(rig.config)

    def complaint():
        with pytest.raises(Unavailable) as failure:
            cluster.topics()
        return "Authentication failed" in str(failure.value) and str(failure.value)

    assert "horse" not in wait_until(complaint)
