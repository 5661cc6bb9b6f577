/* The rules whose files exist. */
#if __has_include("report/rules/host/kernel_fault.c") || __has_include("report/rules/kernel/kernel_fault.c")
ROW(kernel_fault)
#endif
#if __has_include("report/rules/host/wrong_memory_space.c") || __has_include("report/rules/kernel/wrong_memory_space.c")
ROW(wrong_memory_space)
#endif
#if __has_include("report/rules/host/ignored_error.c") || __has_include("report/rules/kernel/ignored_error.c")
ROW(ignored_error)
#endif
#if __has_include("report/rules/host/symbol_copy.c") || __has_include("report/rules/kernel/symbol_copy.c")
ROW(symbol_copy)
#endif
#if __has_include("report/rules/host/invalid_free.c") || __has_include("report/rules/kernel/invalid_free.c")
ROW(invalid_free)
#endif
#if __has_include("report/rules/host/use_after_free.c") || __has_include("report/rules/kernel/use_after_free.c")
ROW(use_after_free)
#endif
#if __has_include("report/rules/host/out_of_bounds.c") || __has_include("report/rules/kernel/out_of_bounds.c")
ROW(out_of_bounds)
#endif
#if __has_include("report/rules/host/divergent_barrier.c") || __has_include("report/rules/kernel/divergent_barrier.c")
ROW(divergent_barrier)
#endif
#if __has_include("report/rules/host/stream_race.c") || __has_include("report/rules/kernel/stream_race.c")
ROW(stream_race)
#endif
#if __has_include("report/rules/host/missing_sync.c") || __has_include("report/rules/kernel/missing_sync.c")
ROW(missing_sync)
#endif
#if __has_include("report/rules/host/shared_race.c") || __has_include("report/rules/kernel/shared_race.c")
ROW(shared_race)
#endif
#if __has_include("report/rules/host/global_race.c") || __has_include("report/rules/kernel/global_race.c")
ROW(global_race)
#endif
#if __has_include("report/rules/host/lossy_reduction.c") || __has_include("report/rules/kernel/lossy_reduction.c")
ROW(lossy_reduction)
#endif
#if __has_include("report/rules/host/short_grid.c") || __has_include("report/rules/kernel/short_grid.c")
ROW(short_grid)
#endif
#if __has_include("report/rules/host/uninitialized_shared.c") || __has_include("report/rules/kernel/uninitialized_shared.c")
ROW(uninitialized_shared)
#endif
#if __has_include("report/rules/host/uninitialized_global.c") || __has_include("report/rules/kernel/uninitialized_global.c")
ROW(uninitialized_global)
#endif
#if __has_include("report/rules/host/index_overflow.c") || __has_include("report/rules/kernel/index_overflow.c")
ROW(index_overflow)
#endif
#if __has_include("report/rules/host/volatile_sync.c") || __has_include("report/rules/kernel/volatile_sync.c")
ROW(volatile_sync)
#endif
#if __has_include("report/rules/host/memory_leak.c") || __has_include("report/rules/kernel/memory_leak.c")
ROW(memory_leak)
#endif
#if __has_include("report/rules/host/event_misuse.c") || __has_include("report/rules/kernel/event_misuse.c")
ROW(event_misuse)
#endif
#if __has_include("report/rules/host/sync_in_loop.c") || __has_include("report/rules/kernel/sync_in_loop.c")
ROW(sync_in_loop)
#endif
#if __has_include("report/rules/host/copy_in_loop.c") || __has_include("report/rules/kernel/copy_in_loop.c")
ROW(copy_in_loop)
#endif
#if __has_include("report/rules/host/alloc_in_loop.c") || __has_include("report/rules/kernel/alloc_in_loop.c")
ROW(alloc_in_loop)
#endif
#if __has_include("report/rules/host/default_stream.c") || __has_include("report/rules/kernel/default_stream.c")
ROW(default_stream)
#endif
#if __has_include("report/rules/host/blocking_copy.c") || __has_include("report/rules/kernel/blocking_copy.c")
ROW(blocking_copy)
#endif
#if __has_include("report/rules/host/pageable_async_copy.c") || __has_include("report/rules/kernel/pageable_async_copy.c")
ROW(pageable_async_copy)
#endif
#if __has_include("report/rules/host/managed_no_prefetch.c") || __has_include("report/rules/kernel/managed_no_prefetch.c")
ROW(managed_no_prefetch)
#endif
#if __has_include("report/rules/host/launch_in_loop.c") || __has_include("report/rules/kernel/launch_in_loop.c")
ROW(launch_in_loop)
#endif
#if __has_include("report/rules/host/uncoalesced_access.c") || __has_include("report/rules/kernel/uncoalesced_access.c")
ROW(uncoalesced_access)
#endif
#if __has_include("report/rules/host/bank_conflict.c") || __has_include("report/rules/kernel/bank_conflict.c")
ROW(bank_conflict)
#endif
#if __has_include("report/rules/host/atomic_contention.c") || __has_include("report/rules/kernel/atomic_contention.c")
ROW(atomic_contention)
#endif
#if __has_include("report/rules/host/load_imbalance.c") || __has_include("report/rules/kernel/load_imbalance.c")
ROW(load_imbalance)
#endif
#if __has_include("report/rules/host/warp_divergence.c") || __has_include("report/rules/kernel/warp_divergence.c")
ROW(warp_divergence)
#endif
#if __has_include("report/rules/host/repeated_traffic.c") || __has_include("report/rules/kernel/repeated_traffic.c")
ROW(repeated_traffic)
#endif
#if __has_include("report/rules/host/launch_shape.c") || __has_include("report/rules/kernel/launch_shape.c")
ROW(launch_shape)
#endif
#if __has_include("report/rules/host/double_precision.c") || __has_include("report/rules/kernel/double_precision.c")
ROW(double_precision)
#endif
#if __has_include("report/rules/host/slow_math.c") || __has_include("report/rules/kernel/slow_math.c")
ROW(slow_math)
#endif
#if __has_include("report/rules/host/low_occupancy.c") || __has_include("report/rules/kernel/low_occupancy.c")
ROW(low_occupancy)
#endif
#if __has_include("report/rules/host/local_memory.c") || __has_include("report/rules/kernel/local_memory.c")
ROW(local_memory)
#endif
#if __has_include("report/rules/host/large_shared_memory.c") || __has_include("report/rules/kernel/large_shared_memory.c")
ROW(large_shared_memory)
#endif
#if __has_include("report/rules/host/missing_restrict.c") || __has_include("report/rules/kernel/missing_restrict.c")
ROW(missing_restrict)
#endif
#if __has_include("report/rules/host/stream_leak.c") || __has_include("report/rules/kernel/stream_leak.c")
ROW(stream_leak)
#endif
#if __has_include("report/rules/host/event_leak.c") || __has_include("report/rules/kernel/event_leak.c")
ROW(event_leak)
#endif
#if __has_include("report/rules/host/unchecked_launch.c") || __has_include("report/rules/kernel/unchecked_launch.c")
ROW(unchecked_launch)
#endif
#if __has_include("report/rules/host/unchecked_call.c") || __has_include("report/rules/kernel/unchecked_call.c")
ROW(unchecked_call)
#endif
#if __has_include("report/rules/host/deprecated_api.c") || __has_include("report/rules/kernel/deprecated_api.c")
ROW(deprecated_api)
#endif
#if __has_include("report/rules/host/layer_violation.c") || __has_include("report/rules/kernel/layer_violation.c")
ROW(layer_violation)
#endif
#if __has_include("report/rules/host/gpu_idle.c") || __has_include("report/rules/kernel/gpu_idle.c")
ROW(gpu_idle)
#endif
#if __has_include("report/rules/host/unused_allocation.c") || __has_include("report/rules/kernel/unused_allocation.c")
ROW(unused_allocation)
#endif
#if __has_include("report/rules/host/hardcoded_device.c") || __has_include("report/rules/kernel/hardcoded_device.c")
ROW(hardcoded_device)
#endif
#if __has_include("report/rules/host/failed_call.c") || __has_include("report/rules/kernel/failed_call.c")
ROW(failed_call)
#endif
