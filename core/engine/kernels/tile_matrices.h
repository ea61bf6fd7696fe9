#pragma once

// Plain data, as in kernels.h.

namespace thaw {

/// Takes a line of a square of pixels to a line of planes.
struct TileMatrix {
    int planes;
    int pixels;
    float entries[6][6]; // NOLINT(*-avoid-c-arrays): std::array has inline functions.
};

/// By TileKind and TilePart. The large tile interpolates at 0, ±3/4 and ±3/2,
/// which gives half the error of the usual points, or 2.4 times that of a direct sum.
constexpr TileMatrix kTileMatrices[3][3] = { // NOLINT(*-avoid-c-arrays)
    {{4, 4, {{1, 0, -1, 0}, {0, 1, 1, 0}, {0, -1, 1, 0}, {0, -1, 0, 1}}},
     {4, 2, {{1, 0}, {1, 1}, {1, -1}, {0, 1}}},
     {4, 3, {{1, 0, 0}, {0.5F, 0.5F, 0.5F}, {0.5F, -0.5F, 0.5F}, {0, 0, 1}}}},
    {{6,
      6,
      {{81.0F / 64, 0, -45.0F / 16, 0, 1, 0},
       {0, -27.0F / 16, -2.25F, 0.75F, 1, 0},
       {0, 27.0F / 16, -2.25F, -0.75F, 1, 0},
       {0, -27.0F / 32, -9.0F / 16, 1.5F, 1, 0},
       {0, 27.0F / 32, -9.0F / 16, -1.5F, 1, 0},
       {0, 81.0F / 64, 0, -45.0F / 16, 0, 1}}},
     {6,
      4,
      {{1, 0, 0, 0},
       {1, 0.75F, 9.0F / 16, 27.0F / 64},
       {1, -0.75F, 9.0F / 16, -27.0F / 64},
       {1, 1.5F, 2.25F, 3.375F},
       {1, -1.5F, 2.25F, -3.375F},
       {0, 0, 0, 1}}},
     {6,
      3,
      {{64.0F / 81, 0, 0},
       {-128.0F / 243, -32.0F / 81, -8.0F / 27},
       {-128.0F / 243, 32.0F / 81, -8.0F / 27},
       {32.0F / 243, 16.0F / 81, 8.0F / 27},
       {32.0F / 243, -16.0F / 81, 8.0F / 27},
       {0, 0, 1}}}},
    {{4, 4, {{0, 1, 0, 0}, {0, 0, 1, 0}, {0, 1, 0, 0}, {0, 0, 1, 0}}},
     {4, 2, {{1, 0}, {1, 0}, {0, 1}, {0, 1}}},
     {4, 3, {{0, 1, 0}, {0, 0, 1}, {1, 0, 0}, {0, 1, 0}}}}};

} // namespace thaw
