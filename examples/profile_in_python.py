"""Profile a DataFrame and some dicts, merge them, and keep the result as whylogs files.

python examples/profile_in_python.py FOLDER
"""

import sys
from datetime import date

import pandas as pd

from stream import api

settings = {"segments": ["region"], "rules": {"has-price": {"field": "price", "required": True}}}
frame = pd.DataFrame({"region": ["eu", "eu", "us"], "price": [2.0, 4.5, None]})
records = [{"region": "us", "price": 8.5, "lines": [{"sku": "a"}, {"sku": "b"}]}]

profiles = api.merge(api.profile(frame, **settings), api.profile(records, **settings))
print("mean price:", profiles.columns["price"].mean)
print("violations:", profiles.violations)

profiles.at(date(2027, 1, 1)).write(sys.argv[1])
for entry in api.read(sys.argv[1]):
    print(dict(entry.segment), entry.profile.records, "records")
