"""The benchmark driver. To add a workload, see workloads.py."""
