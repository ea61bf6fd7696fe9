#pragma once

#include "core/formats/safetensors.h"

namespace thaw::test {

struct TensorFile {
    TensorMap tensors; ///< Whatever their type in the file, as float32.
    std::map<std::string, std::string> metadata;
};

inline TensorFile readSafetensors(const std::filesystem::path& file) {
    const StreamedFile contents = openSafetensors(file);
    return {copyOf(contents.tensors), contents.metadata};
}

inline void writeSafetensors(const std::filesystem::path& file, const TensorFile& contents) {
    streamSafetensors(file, {streamsOf(contents.tensors), contents.metadata});
}

} // namespace thaw::test
