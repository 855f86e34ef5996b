"""Picks the decoder that a dataset's settings ask for."""

from stream.config.dataset import Dataset
from stream.decode.batch import Decoder
from stream.decode.json.decoder import JsonDecoder


def decoder_for(dataset: Dataset) -> Decoder:
    return JsonDecoder()
