"""Fills in, from a Faust app, what the config leaves out."""

import ssl
from typing import Any

import faust
from faust.auth import GSSAPICredentials, SASLCredentials, SSLCredentials
from faust.types import TopicT

from stream.api.settings import Settings
from stream.config.loading import validate
from stream.config.root import Config
from stream.errors import Refused

_MODEL_TAGS = ("__faust", "*.__faust")
"""Where Faust notes the class of each record that it sends."""


def config_for(app: faust.App, given: Config, settings: Settings) -> Config:
    if given.sinks and given.store is None:
        raise Refused(
            "sinks need `store` in the config: workers with private stores would each deliver "
            "everything"
        )
    if given.datasets and settings:
        raise Refused(f"the config has datasets: put {min(settings)} there, not in add_profiling")
    # Only Faust's own web server faces outwards.
    serve = given.serve.model_dump(exclude_unset=True) | {"host": "127.0.0.1", "port": 0}
    datasets = given.datasets or _datasets(app, settings)
    filled = {"kafka": _kafka(app, given), "datasets": datasets, "serve": serve}
    return validate(Config, dict(given) | filled, "the config of add_profiling")


def _datasets(app: faust.App, settings: Settings) -> dict[str, Any]:
    """One for each topic that an agent reads. That of a pattern is named after its agent."""
    topics = {}
    for agent in app.agents.values():
        if isinstance(channel := agent.channel, TopicT):
            topics.update({topic: topic for topic in channel.topics})
            if channel.pattern:
                topics[agent.name] = "^" + channel.pattern.pattern.removeprefix("^")
    if not topics:
        raise Refused("no agent of this app reads a topic: name some under the config's datasets")
    shared = {**settings, "exclude": (*settings.get("exclude", ()), *_MODEL_TAGS)}
    return {name: {**shared, "topics": [topic]} for name, topic in topics.items()}


def _kafka(app: faust.App, given: Config) -> dict[str, Any]:
    if given.kafka.get("group.id") == app.conf.id:
        raise Refused("kafka.group.id is the app's own: profiling would take its partitions away")
    # An embedded store brings a group of its own.
    kafka: dict[str, Any] = {"group.id": f"{app.conf.id}-streamprofile"} if given.store else {}
    # The app's credentials go to the app's brokers only.
    if not given.kafka.keys() & {"bootstrap.servers", "metadata.broker.list"}:
        urls = app.conf.broker_consumer
        servers = (f"{url.host_subcomponent or '127.0.0.1'}:{url.port or 9092}" for url in urls)
        kafka["bootstrap.servers"] = ",".join(servers)
        if "security.protocol" not in given.kafka:
            kafka |= _security(app)
    if "ssl.ca.location" in given.kafka:
        kafka.pop("ssl.ca.pem", None)
    return kafka | given.kafka


def _security(app: faust.App) -> dict[str, Any]:
    credentials, context = app.conf.broker_credentials, app.conf.ssl_context
    match credentials:
        case None:
            return {"security.protocol": "SSL", **_trust(context)} if context else {}
        case SSLCredentials():
            return {"security.protocol": "SSL", **_trust(credentials.context)}
        case SASLCredentials():
            login = {"sasl.username": credentials.username, "sasl.password": credentials.password}
        case GSSAPICredentials():
            login = {"sasl.kerberos.service.name": credentials.kerberos_service_name}
        case _:
            raise Refused(
                f"the app's {type(credentials).__name__} cannot be passed on to librdkafka: set "
                "security.protocol and the sasl.* settings in the config's `kafka` section"
            )
    return {
        "security.protocol": credentials.protocol.value,
        "sasl.mechanism": credentials.mechanism.value,
        **login,
        **(_trust(credentials.ssl_context) if credentials.ssl_context else {}),
    }


def _trust(context: ssl.SSLContext) -> dict[str, Any]:
    """Whom the context trusts. Python does not give back a client's own certificate and key."""
    authorities = "".join(map(ssl.DER_cert_to_PEM_cert, context.get_ca_certs(binary_form=True)))
    return {
        "enable.ssl.certificate.verification": context.verify_mode != ssl.CERT_NONE,
        "ssl.endpoint.identification.algorithm": "https" if context.check_hostname else "none",
        **({"ssl.ca.pem": authorities} if authorities else {}),
    }
