"""What `make bench` holds its measurements against."""

from __future__ import annotations

# Kernel-time speed-ups published for such ladders on an Ada GPU, each over its own baseline.
SPEED_UPS = {
    "conv1d": 1.40,
    "conv2d": 52,
    "int8-matmul": 5.62,
    "matmul": 4.08,
    "reduction": 4.29,
    "softmax": 2.06,
    "spmv": 316,
    "transpose": 1.23,
    "vector-add": 1.03,
}
SPEED_UPS_WITH_SETUP = {"spmv": 1.2}

# Queries a second on an RTX 4090, at 10^6 vectors and batches of 1000, by knn's options. The first
# two are for distances alone; knn always selects too, so it is asked for the one nearest.
KNN_RATES = {
    "--metric l2 --k 1": 35_000,
    "--metric cosine --k 1": 32_000,
    "--metric l2 --k 10": 28_000,
}
KNN_FULL_OPTIONS = "--queries 8000 --batch 1000"

# For each workload, the library's variant that does the same arithmetic as one of its own.
PEERS = {
    "matmul": {"cublas-float": "unrolled", "cublas-half": "wmma"},
    "int8-matmul": {"cublas": "tensor"},
    "spmv": {"cusparse": "merge-path"},
}
