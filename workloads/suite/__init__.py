"""Runs the workloads: `check` under warpcheck for `make suite`, `bench` for `make bench`."""
