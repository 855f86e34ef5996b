"""Speed beside whylogs, by CPU time, as ratios within one run. See docs/performance.md."""
