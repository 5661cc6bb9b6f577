/* Guards what nvcc's code registers: kernels and variables. It is safe across a fork. */
#ifndef PRELOAD_REGISTRY_LOCK_H
#define PRELOAD_REGISTRY_LOCK_H

void registry_lock(void);
void registry_unlock(void);

#endif
