"""Means and deviations agree only to rounding when records are added in another order."""

import json


def rounded(document):
    return json.loads(json.dumps(document), parse_float=lambda text: float(f"{float(text):.9g}"))
