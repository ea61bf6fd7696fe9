#pragma once

#include "core/base/progress.h"
#include "core/base/tensor.h"
#include "core/formats/byte_source.h"
#include "core/formats/element_type.h"

#include <cstdint>
#include <vector>

namespace thaw {

/// Numbers from a file, in row-major order. Those that took a byte there take a byte here.
struct Array {
    enum class Storage { Float, Byte, SignedByte, Double };

    Shape shape;
    Storage storage = Storage::Float;
    bool whole = false; ///< Whether the file's type was an integer.
    Floats floats;
    std::vector<std::uint8_t> bytes;
    std::vector<double> doubles;

    static Array of(Tensor tensor);

    /// Throws at `place` if it would not fit in memory.
    static Array zeros(const Shape& shape, Storage storage, const Place& place);

    /// The element at a row-major position.
    float at(Index position) const;

    Tensor toTensor() &&;
};

/// What a file says of an array before its numbers.
struct ArrayHeader {
    ElementType type;
    Shape shape;
    bool columnMajor = false;
    bool exact = false; ///< Set by the reader: keep what float32 would round, as doubles.
};

/// Reads the numbers that follow a header. Their size is checked against the file and the free
/// memory before anything is allocated.
Array readElements(ByteSource& source, const ArrayHeader& header, const Progress& progress = {});

/// Throws unless the source is used up. Packed files verify their checksum only there.
void requireEnd(ByteSource& source);

/// The bytes of a tensor's numbers, as little-endian float32.
std::string_view rawBytes(const Tensor& tensor);

/// "Reading x.npy", for Progress.
std::string readingTask(const std::filesystem::path& file);

} // namespace thaw
