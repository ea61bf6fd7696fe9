#pragma once

#include "core/data/source.h"
#include "core/formats/image.h"

#include <optional>

// What reading images and reading masks have in common.

namespace thaw {

/// Height and width: by the key `size`, or else `trained`, unless that is empty.
std::optional<Shape> sizeAskedFor(const Value& keys, const Shape& trained);

Shape sizeOfImage(const Image& image);

/// Records what a source keeps of the file beside its example.
void noteImage(Source::File& file, const Image& image);

/// Throws unless it is as large as the first of its folder.
void requireSize(const Image& image, const Shape& first, const std::filesystem::path& file);

/// Tells that these files have pages or frames that are not read.
void tellOfFurtherPictures(Source& source, const Names& files);

} // namespace thaw
