# `kedro run --env sample` takes these in place of the entries in conf/base.
flights:
  type: pandas.ParquetDataset
  filepath: data/sample/flights.parquet

planes:
  type: pandas.ParquetDataset
  filepath: data/sample/planes.parquet

delays:
  type: pandas.CSVDataset
  filepath: data/sample/delays.csv
