flights:
  type: pandas.CSVDataset
  filepath: data/full/flights.csv

planes:
  type: pandas.CSVDataset
  filepath: data/full/planes.csv

delays:
  type: pandas.CSVDataset
  filepath: data/full/delays.csv
