"""Speed and memory, as ratios within one run. `make bench` runs them all; `ARGS="decoder cli"` some."""
