version: 1

# Your changes go here, with the same keys as below. Updates keep them. For example:
#   fields:
#     price: {null_rate: 0.2, numbers: [[1, 100, 9], [5000, 5000, 1]]}
#   segments:
#     region=eu: {records: 500, fields: {currency: {values: {EUR: 1}}}}
overrides:
  fields: {}
  segments: {}

# Measured from profiles. Each update replaces everything from this line on.
checksum: 1a957679d53b7ad0
segments:
  region=eu:
    records: 20
    fields:
      day:
        missing_rate: 0.0
        null_rate: 0.0
        types: {string: 20}
        times: {format: '%Y-%m-%d', first: '2026-03-01T00:00:00', last: '2026-03-27T00:00:00', step: 86400.0}
      gift:
        missing_rate: 0.0
        null_rate: 0.0
        types: {boolean: 20}
        true_rate: 0.2
      id:
        missing_rate: 0.0
        null_rate: 0.0
        types: {string: 20}
        string_lengths:
        - [9, 9, 20]
      price:
        missing_rate: 0.0
        null_rate: 0.05
        types: {float: 19}
        numbers:
        - [0.5, 0.5, 5]
        - [1.5, 1.5, 6]
        - [2.5, 2.5, 5]
        - [3.5, 3.5, 3]
        decimals: 1
      region:
        missing_rate: 0.0
        null_rate: 0.0
        types: {string: 20}
        values: {eu: 1.0}
      tags:
        missing_rate: 0.0
        null_rate: 0.0
        types: {array: 20}
        array_lengths:
        - [0, 0, 10]
        - [1, 1, 10]
      tags[]:
        missing_rate: 0.0
        null_rate: 0.0
        types: {string: 10}
        values: {new: 1.0}
  region=us:
    records: 10
    fields:
      day:
        missing_rate: 0.0
        null_rate: 0.0
        types: {string: 10}
        times: {format: '%Y-%m-%d', first: '2026-03-01T00:00:00', last: '2026-03-28T00:00:00', step: 86400.0}
      gift:
        missing_rate: 0.0
        null_rate: 0.0
        types: {boolean: 10}
        true_rate: 0.2
      id:
        missing_rate: 0.0
        null_rate: 0.0
        types: {string: 10}
        string_lengths:
        - [9, 9, 10]
      price:
        missing_rate: 0.0
        null_rate: 0.0
        types: {float: 10}
        numbers:
        - [0.5, 0.5, 3]
        - [1.5, 1.5, 2]
        - [2.5, 2.5, 2]
        - [3.5, 3.5, 3]
        decimals: 1
      region:
        missing_rate: 0.0
        null_rate: 0.0
        types: {string: 10}
        values: {us: 1.0}
      tags:
        missing_rate: 0.0
        null_rate: 0.0
        types: {array: 10}
        array_lengths:
        - [0, 0, 5]
        - [1, 1, 5]
      tags[]:
        missing_rate: 0.0
        null_rate: 0.0
        types: {string: 5}
        values: {new: 1.0}
