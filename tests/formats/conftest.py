import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest
from google.protobuf import descriptor_pb2, descriptor_pool, message_factory


@pytest.fixture(scope="session")
def shop(tmp_path_factory):
    """The classes of everything.proto, with its source and its descriptor set."""
    source = Path(__file__).with_name("everything.proto")
    compiled = tmp_path_factory.mktemp("proto") / "everything.binpb"
    options = [f"-I{source.parent}", f"-o{compiled}", "--include_imports", source]
    subprocess.run([sys.executable, "-m", "grpc_tools.protoc", *options], check=True)
    files = descriptor_pb2.FileDescriptorSet.FromString(compiled.read_bytes()).file
    classes = message_factory.GetMessages(files, descriptor_pool.DescriptorPool())
    return SimpleNamespace(
        source=source,
        compiled=compiled,
        Everything=classes["shop.Everything"],
        WellKnown=classes["shop.WellKnown"],
    )
