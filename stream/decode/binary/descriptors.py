"""From `.proto` files and serialized descriptors to the messages that they define."""

import re
import subprocess
import sys
from collections.abc import Mapping, Sequence
from contextlib import suppress
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory

from google.protobuf.descriptor_pb2 import FileDescriptorProto, FileDescriptorSet
from google.protobuf.descriptor_pool import DescriptorPool
from google.protobuf.message import DecodeError

from stream.decode.binary.protobuf_schema import Descriptor
from stream.errors import Refused

_STANDARD_FILE = re.compile(r"(google/(?:protobuf|type)|confluent(?:/type)?)/(\w+)\.proto")


class ProtoFile:
    """A file, with all that it imports. Raises `ValueError` if they do not fit together."""

    def __init__(self, name: str, serialized: Mapping[str, bytes]) -> None:
        self._serialized = serialized
        self._pool = DescriptorPool()
        self._added: dict[str, FileDescriptorProto] = {}
        try:
            self._file = self._add(name)
        except (DecodeError, TypeError) as error:
            raise ValueError(f"not a Protobuf schema ({error})") from None

    def message_at(self, indexes: Sequence[int]) -> Descriptor | None:
        """Follows positions in the file, then among nested messages, as a registry's frame does."""
        names, choices = [self._file.package], self._file.message_type
        for index in indexes:
            if not 0 <= index < len(choices):
                return None
            names.append(choices[index].name)
            choices = choices[index].nested_type
        return self._pool.FindMessageTypeByName(".".join(names).lstrip("."))

    def message_named(self, name: str | None) -> Descriptor:
        """The name may leave out the package, and may be None if there is only one message."""
        defined = [message.name for message in self._file.message_type]
        if name is None and len(defined) == 1:
            return self.message_at([0])
        for full_name in f"{self._file.package}.{name}", str(name):
            with suppress(KeyError):
                return self._pool.FindMessageTypeByName(full_name)
        raise ValueError(f"set `message` to one of: {', '.join(defined)}")

    def _add(self, name: str) -> FileDescriptorProto:
        if name not in self._added:
            file = FileDescriptorProto.FromString(self._serialized.get(name) or _standard(name))
            file.name = name  # a registry calls every file "default"
            self._added[name] = file
            for dependency in file.dependency:
                self._add(dependency)
            self._pool.Add(file)
        return self._added[name]


def read_proto_file(path: Path) -> ProtoFile:
    """Reads `.proto` source, or a descriptor set whose last file is the one that is wanted."""
    try:
        files = FileDescriptorSet.FromString(
            _compile(path) if path.suffix == ".proto" else path.read_bytes()
        ).file
        return ProtoFile(files[-1].name, {file.name: file.SerializeToString() for file in files})
    except (DecodeError, IndexError):
        raise ValueError("expected an .avsc file, a .proto file or a descriptor set") from None


def _compile(path: Path) -> bytes:
    if find_spec("grpc_tools") is None:
        raise Refused("reading a .proto file needs the extra: `pip install '.[protoc]'`")
    path = path.resolve(strict=True)
    with TemporaryDirectory() as folder:
        output = Path(folder, "descriptors")
        options = [f"-I{path.parent}", f"-o{output}", "--include_imports", str(path)]
        result = subprocess.run(
            [sys.executable, "-m", "grpc_tools.protoc", *options], capture_output=True, text=True
        )
        if result.returncode:
            raise ValueError(result.stderr.strip())
        return output.read_bytes()


def _standard(name: str) -> bytes:
    """A file that every registry knows, and so no schema lists among its references."""
    if match := _STANDARD_FILE.fullmatch(name):
        package = match[1].replace("confluent", "confluent_kafka/schema_registry/confluent")
        with suppress(ImportError):
            module = import_module(f"{package.replace('/', '.')}.{match[2]}_pb2")
            return bytes(module.DESCRIPTOR.serialized_pb)
    raise ValueError(f"it imports {name}, which is not among its references")
