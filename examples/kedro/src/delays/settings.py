"""There is no `local` environment, so a plain `kedro run` reads the full data."""

CONFIG_LOADER_ARGS = {"base_env": "base", "default_run_env": "base"}
