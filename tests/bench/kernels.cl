// The kernels of kernels.cu in OpenCL, for Oclgrind.
#define TILE 16
#define BLOCK 256

kernel void product(global const float *a, global const float *b, global float *c, int n)
{
    local float a_tile[TILE][TILE], b_tile[TILE][TILE];
    int x = get_local_id(0), y = get_local_id(1);
    int column = get_global_id(0), row = get_global_id(1);
    float sum = 0;
    for (int start = 0; start < n; start += TILE) {
        a_tile[y][x] = a[row * n + start + x];
        b_tile[y][x] = b[(start + y) * n + column];
        barrier(CLK_LOCAL_MEM_FENCE);
        for (int k = 0; k < TILE; k++)
            sum += a_tile[y][k] * b_tile[k][x];
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    c[row * n + column] = sum;
}

kernel void stencil(global const float *a, global const float *b, global float *c, int n)
{
    int x = get_global_id(0), y = get_global_id(1), i = y * n + x;
    if (x > 0 && x < n - 1 && y > 0 && y < n - 1)
        c[i] = b[i] + 0.25f * (a[i - 1] + a[i + 1] + a[i - n] + a[i + n]);
}

kernel void reduction(global const float *a, global const float *b, global float *c, int n)
{
    local float sums[BLOCK];
    int thread = get_local_id(0), i = get_global_id(0);
    sums[thread] = a[i] * b[i];
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int rest = BLOCK / 2; rest > 0; rest /= 2) {
        if (thread < rest)
            sums[thread] += sums[thread + rest];
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    if (thread == 0)
        c[get_group_id(0)] = sums[0];
}
