#pragma once

#include "core/base/files.h"
#include "core/base/progress.h"
#include "core/formats/byte_source.h"
#include "core/formats/tensor_stream.h"

#include <filesystem>
#include <map>
#include <string>

namespace thaw {

/// Its numbers are fetched when they are needed.
struct StreamedFile {
    TensorStreams tensors;
    std::map<std::string, std::string> metadata;
};

/// Reads the header, checks every offset, and keeps the file open for as long as a stream of it
/// lives.
StreamedFile openSafetensors(const std::filesystem::path& file);

/// A hash of every name, shape, number and metadata entry but the one called `leftOut`, under
/// which a file can therefore keep it.
std::string checksumOf(const StreamedFile& contents, std::string_view leftOut);

/// Atomic. The same contents give the same bytes.
void streamSafetensors(const std::filesystem::path& file, const StreamedFile& contents,
                       const Progress& progress = {}, Readers readers = Readers::all);

} // namespace thaw
