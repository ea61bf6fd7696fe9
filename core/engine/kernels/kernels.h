#pragma once

// The vector code includes this header under other compiler flags, so it holds plain data only: an
// inline function here could reach the rest of the program with instructions that it cannot run.

#include <cstdint>

namespace thaw {

using Index = std::int64_t;

/// An entry of a table of positions, in floats.
using Offset = std::int32_t;

/// A function of each number alone, with up to two constants.
struct Pointwise {
    enum class Kind {
        Relu,
        LeakyRelu, ///< a: the slope
        Tanh,
        Sigmoid,
        Gelu,
        GeluTanh,
        Silu,
        Elu, ///< a: alpha
        Softplus,
        HardSigmoid,
        HardSwish,
        Clamp,  ///< between a and b
        Affine, ///< a * x + b
        Exp,
        Log,
        Sqrt,
        Abs,
        Square,
    };

    Kind kind = Kind::Relu;
    float a = 0;
    float b = 0;
};

enum class Arithmetic { Add, Subtract, Multiply, Divide };

/// The work of elementwise layers on numbers that another layer has just made, before they leave
/// its registers or the cache. The stages come in this order, and give the bits of those layers'
/// own kernels. Any may be absent.
struct Finish {
    const float* scale = nullptr;  ///< x * scale + shift, with one of each a column.
    const float* shift = nullptr;  ///< Only Kernels::finish takes a scale without one.
    const float* addend = nullptr; ///< It is laid out as the result.
    const Pointwise* function = nullptr;
};

/// The stretches of memory from which b is packed next. A product fetches them as it works.
struct Lookahead {
    const float* first = nullptr;
    Index count = 0;
    Index length = 0;
    Index step = 0;
};

/// One that a PanelProduct uses up at an even pace.
struct Fetching : Lookahead {
    static constexpr Index kEvery = 32; ///< Steps in the depth of a tile.

    Index lines = 0;  ///< Each time.
    Index within = 0; ///< The first stretch.
};

/// c = a * b for one panel of b: at most Kernels::panelWidth columns. Each element is one chain of
/// multiply-adds in order of depth, so its bits do not depend on its row.
struct PanelProduct {
    Index rows = 0;
    Index columns = 0;
    Index depth = 0;
    /// a(i, k) is a[i * aRowStep + k * aDepthStep], or with tables a[aRows[i] + aDepths[k]].
    const float* a = nullptr;
    Index aRowStep = 0;
    Index aDepthStep = 0;
    const Offset* aRows = nullptr;
    const Offset* aDepths = nullptr;
    const float* b = nullptr; ///< Its rows are read in whole vectors.
    Index bStep = 0;
    float* c = nullptr;
    Index cStep = 0;
    const Offset* cRows = nullptr; ///< Replaces cStep.
    const float* bias = nullptr;   ///< One a column; unused when accumulating.
    bool accumulate = false;
    Finish finish;                ///< Not with `cRows`.
    Fetching* fetching = nullptr; ///< Only for pairs.
};

/// c = a * b for one chunk of a strip of b, leaving out the zeros of a: at most Kernels::stripWidth
/// columns and kChunkDepth deep. The bits are those of a PanelProduct.
struct StripProduct {
    static constexpr Index kChunkDepth = 64;

    Index rows = 0;
    Index columns = 0;
    const float* a = nullptr; ///< Its rows are contiguous.
    Index aStep = 0;
    const std::uint64_t* nonZeros = nullptr; ///< For each row of a, a bit for each number.
    const float* b = nullptr;                ///< Its rows follow each other, in whole vectors.
    float* c = nullptr;
    Index cStep = 0;
    const float* bias = nullptr;
    bool accumulate = false;
    Finish finish;
    Lookahead ahead;
};

/// Winograd's F(m×m, 3×3) for m of 2 or 4. A padded image of 2 by 2 takes 16 products as it is, and
/// so is a tile whose transforms only copy and add.
enum class TileKind { Small, Large, WholeImage };

/// The squares of pixels of a tile: m + 2, m and 3 on a side.
enum class TilePart { Inputs, Outputs, Weights };

/// Some tiles of a stack of images, and their places in (m + 2)² planes. Pixels outside an image
/// are read as zeros, and not written.
struct Tiles {
    TilePart part = TilePart::Inputs;
    TileKind kind = TileKind::Small;
    Index side = 2; ///< m
    Index height = 3;
    Index width = 3;
    Index pixelStep = 0;
    Index top = 0; ///< How far an image's first tile begins outside it.
    Index left = 0;
    Index down = 1; ///< Tiles of an image.
    Index across = 1;
    Index first = 0;
    Index count = 1;
    Index channels = 0;
    Index tileStep = 0; ///< Within a plane.
    Index planeStep = 0;
};

/// Rows that lie `step` apart, or else where a table says.
struct Rows {
    const float* first = nullptr;
    Index step = 0;
    const Offset* places = nullptr;
    Index count = 0;
    Index columns = 0;
};

/// One row of the results of a convolution in which each channel meets only those of its group,
/// with a window of 3, 5 or 7 across that moves by 1 or 2. Pixels outside the image count as zeros.
/// The weights are [turns, taps, channels]: in turn j, channel c of a source reaches channel c ^ j.
struct SlidingRow {
    static constexpr Index kMostSources = 16;

    /// A row of the other image that reaches it, and where the weights of that row of taps lie.
    struct Source {
        const float* pixels;
        Index taps;
    };

    Index channels = 0;
    Index width = 0;
    Index sourceWidth = 0;
    Index kernel = 0;
    Index stride = 0;
    Index before = 0;
    bool transposed = false; ///< The window slides on the results.
    Index count = 0;
    const Source* sources = nullptr;
    /// The channels of a group: 1, or with a window of 3 also 2, 4 or 8.
    Index turns = 1;
    Index turnStep = 0; ///< Within the weights.
};

/// Rows of channels, each mapped to x * scale + shift, as batch norm does.
struct ChannelMap {
    Index rows = 0;
    Index channels = 0;
    const float* x = nullptr;
    const float* mean = nullptr;
    const float* scale = nullptr;
    const float* shift = nullptr;
    bool relu = false;
    float ceiling = 0; ///< Of the relu: 6, or infinity.
};

/// The pixels of one image that reach each of its output pixels. Channels come last.
struct PixelWindows {
    Index inputs = 0;
    Index outputs = 0;
    Index channels = 0;
    const Offset* starts = nullptr; ///< outputs + 1 places in `pixels`.
    const Offset* pixels = nullptr; ///< In floats from the image's start.
    const Offset* taps = nullptr;   ///< Of a convolution: where the weights of each pixel lie.
    const float* factors = nullptr; ///< Of an average: one over its divisor, for each output.
    bool tiled = false;             ///< Every pixel lies in exactly one window.
};

/// One time step of one example of a recurrent layer. Gates are in PyTorch's order.
struct Cell {
    enum class Kind { Tanh, Relu, Gru, Lstm };

    Kind kind = Kind::Tanh;
    Index units = 0;
    float* gates = nullptr;          ///< The input's share at first; then the activated gates.
    const float* previous = nullptr; ///< The state before.
    /// An LSTM's memory, or the state's share of a GRU's candidate.
    float* extra = nullptr;
    const float* previousExtra = nullptr; ///< An LSTM's memory before; null at the first step.
};

struct CellGradients {
    const float* output = nullptr; ///< From above; may be null.
    /// From the step after. Becomes the part that goes to the step before without passing weights.
    float* state = nullptr;
    float* memory = nullptr; ///< The same for an LSTM's memory.
    float* inputGates = nullptr;
    float* stateGates = nullptr; ///< Written for a GRU only: elsewhere the two are equal.
};

/// The coefficients of one optimizer step on one variable.
struct Update {
    float gradientScale = 1; ///< From clipping.
    float decay = 0;         ///< Times the weight, added to the gradient.
    float shrink = 1;        ///< Multiplies the weight first.
    float rate = 0;
    float momentum = 0;
    bool nesterov = false;
    float firstShare = 0; ///< How far the first moment moves towards its new value.
    float secondShare = 0;
    float rootScale = 1;
    float eps = 0;
};

/// The portable kernels, or one build of the vector code. Every kernel runs on the calling thread,
/// and its results do not depend on where in memory its arrays lie.
struct Kernels {
    /// A moment that the optimizer lacks is null.
    using UpdateKernel = void (*)(const Update& update, const float* gradient, float* weights,
                                  float* first, float* second, Index count);

    Index vectorWidth = 0;
    Index panelWidth = 0;
    Index stripWidth = 0;
    double leastZeros = 0; ///< The share of a from which strips are faster than panels.

    void (*multiplyPanel)(const PanelProduct& product) = nullptr;
    /// The portable build has no strips.
    void (*multiplyStrip)(const StripProduct& product) = nullptr;
    /// Writes StripProduct::nonZeros for each chunk of `depth`, one after the other.
    void (*findNonZeros)(const float* a, Index step, Index rows, Index depth,
                         std::uint64_t* bits) = nullptr;
    /// A convolution in which each channel meets only itself. `weights` is [taps, channels].
    void (*depthwise)(const PixelWindows& windows, const float* x, const float* weights,
                      const float* bias, float* y) = nullptr;
    /// Adds to the gradient of those weights.
    void (*depthwiseBack)(const PixelWindows& windows, const float* x, const float* dy,
                          float* sums) = nullptr;
    /// The same two for one row, which reuse each pixel that they load. Not in the portable build.
    /// A transposed row takes no finish.
    void (*slide)(const SlidingRow& row, const float* weights, const float* bias,
                  const Finish& finish, float* y) = nullptr;
    void (*slideBack)(const SlidingRow& row, const float* dy, float* sums) = nullptr;

    /// These three are null unless the processor multiplies bfloat16. Two such numbers that follow
    /// each other in a product's depth share the place of one float, and `depth` counts the pairs.
    void (*multiplyPairs)(const PanelProduct& product) = nullptr;
    /// Rounds each row, to lie from its half number `start` on in a row of `to`.
    void (*pairColumns)(const Rows& from, float* to, Index toStep, Index start) = nullptr;
    /// Rounds two rows into one, an odd last one with zeros, and fills it up to a whole vector.
    void (*pairRows)(const Rows& from, float* to, Index toStep) = nullptr;

    /// Copies rows, and fills each up to a whole vector with zeros.
    void (*copyPadded)(const float* from, Index fromStep, Index rows, Index columns, float* to,
                       Index toStep) = nullptr;
    /// Column j of `from` becomes row j of `to`, or row toRows[j]. With `pad`, each of those rows
    /// is filled up to a whole vector with zeros.
    void (*transpose)(const float* from, Index fromStep, Index rows, Index columns, float* to,
                      Index toStep, const Offset* toRows, bool pad) = nullptr;

    /// For outputs it is the adjoint of `fromPlanes`. Weights may be transformed where they lie.
    void (*toPlanes)(const Tiles& tiles, const float* images, float* planes) = nullptr;
    /// Gives outputs; or weights, as the adjoint of `toPlanes`.
    void (*fromPlanes)(const Tiles& tiles, const float* planes, float* images,
                       const float* bias) = nullptr;

    void (*pointwise)(const Pointwise& function, const float* x, float* y, Index count) = nullptr;
    /// `at` is the output for relu, tanh, sigmoid, exp and sqrt, and the input for the others.
    void (*pointwiseBack)(const Pointwise& function, const float* at, const float* dy, float* dx,
                          Index count) = nullptr;
    void (*arithmetic)(Arithmetic operation, const float* a, const float* b, float* out,
                       Index count) = nullptr;
    /// `x` has no table, and may be `y`.
    void (*finish)(const Finish& finish, const Rows& x, float* y, Index yStep) = nullptr;
    double (*sum)(const float* x, Index count) = nullptr;
    double (*dot)(const float* a, const float* b, Index count) = nullptr;
    void (*columnSums)(const float* x, Index rows, Index columns, Index step,
                       float* sums) = nullptr;

    /// Of one row. Returns the logarithm of the sum of exponentials.
    float (*softmax)(const float* x, float* y, Index count) = nullptr;
    void (*softmaxBack)(const float* y, const float* dy, float* dx, Index count) = nullptr;

    /// The sums of x - mean and of its square; any rough `mean` keeps them from cancelling.
    void (*channelMoments)(const ChannelMap& map, float* sums, float* squares) = nullptr;
    /// With g the gradient that passes the relu: the sums of g and of g * (x - mean).
    void (*channelGradientSums)(const ChannelMap& map, const float* dy, float* sums,
                                float* products) = nullptr;
    /// dx = g * scale + (x - mean) * slope + offset.
    void (*mapChannelsBack)(const ChannelMap& map, const float* dy, const float* slope,
                            const float* offset, float* dx) = nullptr;

    /// Of one row. Writes its mean and the inverse of its deviation to `moments`.
    void (*layerNorm)(const float* x, const float* weight, const float* bias, float eps, float* y,
                      float* moments, Index count) = nullptr;
    /// Adds to the gradients of weight and bias. `dx` may be null.
    void (*layerNormBack)(const float* x, const float* weight, const float* moments,
                          const float* dy, float* dx, float* dWeight, float* dBias,
                          Index count) = nullptr;

    /// `winners`, which may be null, gets the place of each maximum within its window.
    void (*maxPool)(const PixelWindows& windows, const float* x, float* y,
                    float* winners) = nullptr;
    void (*averagePool)(const PixelWindows& windows, const float* x, float* y) = nullptr;
    /// Of a maximum if there are `winners`, else of an average.
    void (*poolBack)(const PixelWindows& windows, const float* dy, const float* winners,
                     float* dx) = nullptr;

    void (*cell)(const Cell& cell, const float* stateGates, float* state) = nullptr;
    void (*cellBack)(const Cell& cell, const CellGradients& gradients) = nullptr;

    /// log(1 + magnitude) of complex numbers, stored as pairs.
    void (*logMagnitude)(const float* pairs, float* out, Index count) = nullptr;
    /// Each complex number times a real one.
    void (*scalePairs)(const float* pairs, const float* factors, float* out, Index count) = nullptr;
    /// The real part of each a * conj(b).
    void (*dotPairs)(const float* a, const float* b, float* out, Index count) = nullptr;
    /// sum += a * b.
    void (*addProducts)(const float* a, const float* b, float* sum, Index count) = nullptr;

    UpdateKernel adam = nullptr;
    UpdateKernel sgd = nullptr;
    UpdateKernel rmsProp = nullptr;
};

} // namespace thaw
