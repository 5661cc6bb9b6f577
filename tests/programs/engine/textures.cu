// Textures and surfaces, against values worked out from the CUDA Programming Guide's formulas.
#include <cmath>
#include <initializer_list>
#include <vector>

#include "checks.cuh"

using Texture = cudaTextureObject_t;

template <typename T, typename Fetch> __global__ void fetch_once(T *result, Fetch fetch)
{
    *result = fetch();
}

template <typename T, typename Fetch> static T fetched(Fetch fetch)
{
    Buffer<T> result(1);
    fetch_once<<<1, 1>>>(result.items, fetch);
    finish();
    return *result;
}

#define FETCHED(T, expression) fetched<T>([=] __device__() { return expression; })

static std::vector<cudaArray_t> arrays;

static void upload(cudaArray_t array, const void *texels, size_t bytes, cudaExtent extent)
{
    extent = {extent.width, extent.height ? extent.height : 1, extent.depth ? extent.depth : 1};
    cudaMemcpy3DParms copy = {};
    copy.srcPtr = {const_cast<void *>(texels), extent.width * bytes, extent.width, extent.height};
    copy.dstArray = array;
    copy.extent = extent;
    copy.kind = cudaMemcpyHostToDevice;
    require(cudaMemcpy3D(&copy));
}

// Texel number i holds 10 * (i + 1).
template <typename T> static cudaResourceDesc counting_array(cudaExtent extent, unsigned flags = 0)
{
    T texels[64];
    for (int i = 0; i < 64; i++)
        texels[i] = T(10 * (i + 1));
    cudaChannelFormatDesc format = cudaCreateChannelDesc<T>();
    cudaResourceDesc resource = {cudaResourceTypeArray};
    require(cudaMalloc3DArray(&resource.res.array.array, &format, extent, flags));
    arrays.push_back(resource.res.array.array);
    upload(arrays.back(), texels, sizeof(T), extent);
    return resource;
}

static Texture texture_of(const cudaResourceDesc &resource, cudaTextureAddressMode addressing,
                          bool filters = false, bool is_normalised = false,
                          cudaTextureReadMode reading = cudaReadModeElementType)
{
    cudaTextureDesc sampling = {{addressing, addressing, addressing}};
    sampling.filterMode = filters ? cudaFilterModeLinear : cudaFilterModePoint;
    sampling.mipmapFilterMode = sampling.filterMode;
    sampling.maxMipmapLevelClamp = 8;
    sampling.normalizedCoords = is_normalised;
    sampling.readMode = reading;
    sampling.borderColor[0] = addressing == cudaAddressModeBorder ? -2 : 0;
    Texture texture;
    require(cudaCreateTextureObject(&texture, &resource, &sampling, nullptr));
    return texture;
}

static float at(Texture texture, float x)
{
    return FETCHED(float, tex1D<float>(texture, x));
}

void check_addressing()
{
    cudaResourceDesc row = counting_array<float>({4, 0, 0});
    Texture clamp = texture_of(row, cudaAddressModeClamp);
    EXPECT(at(clamp, 1.99f) == 20 && at(clamp, -5) == 10 && at(clamp, 1e30f) == 40);
    EXPECT(at(texture_of(row, cudaAddressModeWrap), 5) == 40);
    EXPECT(at(texture_of(row, cudaAddressModeBorder), 4) == -2);
    Texture wrap = texture_of(row, cudaAddressModeWrap, false, true);
    EXPECT(at(wrap, 1.3f) == 20 && at(wrap, -0.1f) == 40);
    Texture mirror = texture_of(row, cudaAddressModeMirror, false, true);
    EXPECT(at(mirror, 1.3f) == 30 && at(mirror, -0.1f) == 10);

    Texture smooth = texture_of(row, cudaAddressModeClamp, true);
    EXPECT(at(smooth, 1.5f) == 20 && at(smooth, 1.75f) == 22.5f && at(smooth, 0) == 10);
    EXPECT(at(smooth, 1.501f) == 20); // weights have eight bits
    EXPECT(at(texture_of(row, cudaAddressModeWrap, true, true), 0) == 25);
    EXPECT(at(texture_of(row, cudaAddressModeBorder, true), 0) == 4);
}

void check_shapes()
{
    Texture plane = texture_of(counting_array<float>({4, 2, 0}, cudaArrayTextureGather),
                               cudaAddressModeClamp, true);
    EXPECT(FETCHED(float, tex2D<float>(plane, 2, 1)) == 45);
    float4 four = FETCHED(float4, tex2Dgather<float4>(plane, 2, 1));
    EXPECT(four.x == 60 && four.y == 70 && four.z == 30 && four.w == 20);
    Texture volume = texture_of(counting_array<float>({2, 2, 2}), cudaAddressModeClamp, true);
    EXPECT(FETCHED(float, tex3D<float>(volume, 1, 1, 1.25f)) == 55);
    Texture layers =
        texture_of(counting_array<float>({2, 2, 3}, cudaArrayLayered), cudaAddressModeClamp);
    EXPECT(FETCHED(float, tex2DLayered<float>(layers, 1, 0, 1)) == 60);
    Texture rows =
        texture_of(counting_array<float>({2, 0, 3}, cudaArrayLayered), cudaAddressModeClamp);
    EXPECT(FETCHED(float, tex1DLayered<float>(rows, 1, 7)) == 60);
    Texture cubes =
        texture_of(counting_array<float>({2, 2, 12}, cudaArrayLayered | cudaArrayCubemap),
                   cudaAddressModeClamp, false, true);
    EXPECT(FETCHED(float, texCubemapLayered<float>(cubes, 2, 1, -1, 0)) == 20);
    EXPECT(FETCHED(float, texCubemapLayered<float>(cubes, -1, -2, -1, 1)) == 390);
}

void check_formats()
{
    cudaResourceDesc bytes = counting_array<signed char>({16, 0, 0});
    Texture raw = texture_of(bytes, cudaAddressModeClamp);
    EXPECT(FETCHED(int, tex1D<int>(raw, 12)) == -126);
    Texture scaled =
        texture_of(bytes, cudaAddressModeClamp, false, false, cudaReadModeNormalizedFloat);
    EXPECT(fabsf(at(scaled, 12) + 126.0f / 127) < 1e-6f);

    Buffer<int4> records(128);
    records[3] = {1, -2, 3, 4};
    cudaResourceDesc linear = {cudaResourceTypeLinear};
    linear.res.linear = {records.items, cudaCreateChannelDesc<int4>(), 4 * sizeof(int4)};
    Texture list = texture_of(linear, cudaAddressModeClamp);
    int4 last = FETCHED(int4, tex1Dfetch<int4>(list, 3));
    EXPECT(last.x == 1 && last.y == -2 && last.z == 3 && last.w == 4);
    EXPECT(FETCHED(int4, tex1Dfetch<int4>(list, 4)).y == 0);

    ((unsigned short *)records.items)[256 + 1] = 0xc100;
    cudaResourceDesc pitched = {cudaResourceTypePitch2D};
    pitched.res.pitch2D = {records.items, cudaCreateChannelDescHalf(), 3, 2, 512};
    Texture halves = texture_of(pitched, cudaAddressModeClamp);
    EXPECT(FETCHED(float, tex2D<float>(halves, 1, 1)) == -2.5f);
}

void check_levels()
{
    cudaChannelFormatDesc format = cudaCreateChannelDesc<float>();
    cudaResourceDesc resource = {cudaResourceTypeMipmappedArray};
    require(cudaMallocMipmappedArray(&resource.res.mipmap.mipmap, &format, {4, 4, 0}, 3));
    for (size_t level = 0; level < 3; level++) {
        cudaArray_t array;
        require(cudaGetMipmappedArrayLevel(&array, resource.res.mipmap.mipmap, level));
        std::vector<float> texels(16, 100.0f * level);
        upload(array, texels.data(), sizeof(float), {4U >> level, 4U >> level, 0});
    }
    Texture smooth = texture_of(resource, cudaAddressModeClamp, true, true);
    EXPECT(FETCHED(float, tex2DLod<float>(smooth, 0.5f, 0.5f, 1.25f)) == 125);
    EXPECT(FETCHED(float, tex2DLod<float>(smooth, 0.5f, 0.5f, 7)) == 200);
    EXPECT(FETCHED(float, tex2DGrad<float>(smooth, 0.5f, 0.5f, {0.5f, 0}, {0, 0.5f})) == 100);
    require(cudaFreeMipmappedArray(resource.res.mipmap.mipmap));
}

__global__ void paint(cudaSurfaceObject_t surface, cudaSurfaceBoundaryMode boundary)
{
    int x = threadIdx.x, y = threadIdx.y;
    if (boundary == cudaBoundaryModeZero)
        surf2Dwrite(short2{short(x), short(y)}, surface, 4 * x, y, cudaBoundaryModeZero);
    else
        surf2Dwrite(0, surface, 4 * x, y); // @outside
}

void check_surface(cudaSurfaceBoundaryMode boundary)
{
    cudaResourceDesc resource = counting_array<int>({4, 2, 0}, cudaArraySurfaceLoadStore);
    cudaSurfaceObject_t surface;
    require(cudaCreateSurfaceObject(&surface, &resource));
    EXPECT(FETCHED(int, surf2Dread<int>(surface, 40, 1, cudaBoundaryModeClamp)) == 80);
    EXPECT(FETCHED(int, surf2Dread<int>(surface, 4, 2, cudaBoundaryModeZero)) == 0);
    EXPECT(FETCHED(long long, surf2Dread<long long>(surface, 8, 0)) == (40LL << 32 | 30));
    paint<<<1, {5, 3}>>>(surface, boundary);
    finish();
    int corner[2];
    require(cudaMemcpy2DFromArray(corner, 4, arrays.back(), 12, 0, 4, 2, cudaMemcpyDeviceToHost));
    EXPECT(corner[0] == 3 && corner[1] == 0x10003);
    require(cudaDestroySurfaceObject(surface));
}

static void check_refusals()
{
    cudaResourceDesc integers = counting_array<int>({4, 2, 0});
    cudaTextureDesc sampling = {{}, cudaFilterModeLinear};
    cudaChannelFormatDesc three = {8, 8, 8, 0, cudaChannelFormatKindSigned};
    unsigned long long object;
    cudaArray_t array;
    int row[8];
    EXPECT(cudaCreateTextureObject(&object, &integers, &sampling, nullptr) ==
           cudaErrorInvalidFilterSetting);
    EXPECT(cudaMallocArray(&array, &three, 4) == cudaErrorInvalidChannelDescriptor);
    EXPECT(cudaMemcpy2DToArray(arrays.back(), 4, 0, row, 16, 16, 1, cudaMemcpyHostToDevice) ==
           cudaErrorInvalidValue);
}

int main(int count, char **arguments)
{
    const char *mode = count > 1 ? arguments[1] : "";
    if (strcmp(mode, "outside") == 0)
        check_surface(cudaBoundaryModeTrap);
    if (strcmp(mode, "destroyed") == 0) {
        Texture texture = texture_of(counting_array<float>({4, 0, 0}), cudaAddressModeClamp);
        require(cudaDestroyTextureObject(texture));
        at(texture, 0);
    }
    if (strcmp(mode, "refusals") == 0) {
        check_refusals();
        return verdict();
    }
    check_addressing();
    check_shapes();
    check_formats();
    check_levels();
    check_surface(cudaBoundaryModeZero);
    for (cudaArray_t array : arrays)
        require(cudaFreeArray(array));
    return verdict();
}
