"""The pipeline is the same in every environment. Only the catalog changes."""

import pandas as pd
from kedro.pipeline import Node, Pipeline


def delays_by_maker(flights: pd.DataFrame, planes: pd.DataFrame) -> pd.DataFrame:
    joined = flights.merge(planes[["tailnum", "manufacturer"]], on="tailnum")
    # A cancelled flight has no delay: the sort of null that made-up fixtures forget.
    joined["cancelled"] = joined["dep_delay"].isna()
    return joined.groupby("manufacturer", as_index=False).agg(
        flights=("tailnum", "size"),
        cancelled=("cancelled", "sum"),
        mean_delay=("dep_delay", "mean"),
    )


def register_pipelines() -> dict[str, Pipeline]:
    return {"__default__": Pipeline([Node(delays_by_maker, ["flights", "planes"], "delays")])}
