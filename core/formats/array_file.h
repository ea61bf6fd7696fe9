#pragma once

#include "core/formats/array.h"

namespace thaw {

/// Whether a file begins as a .npy or IDX array does, or is named as one and so should.
bool isArrayFile(const std::filesystem::path& file);

/// Reads the header of a .npy or IDX array, whichever the first bytes say.
ArrayHeader readArrayHeader(ByteSource& source);

/// Reads a whole .npy or IDX array.
Array readArray(ByteSource& source, const Progress& progress = {});

/// The same from a file, gzipped or not.
Array readArray(const std::filesystem::path& file, const Progress& progress = {});

} // namespace thaw
