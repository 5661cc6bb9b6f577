// Graphs, capture, pools and several devices. Each case checks its own results.
#include "ordered_devices.cuh"
#include "ordered_graphs.cuh"
#include "ordered_memory.cuh"
