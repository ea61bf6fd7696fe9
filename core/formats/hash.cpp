#include "core/formats/hash.h"

#include "core/formats/byte_source.h"

#include <xxhash.h>

namespace thaw {

Hasher::Hasher() : m_state(XXH3_createState(), [](XXH3_state_t* state) { XXH3_freeState(state); }) {
    if (!m_state) {
        throw std::bad_alloc();
    }
    XXH3_128bits_reset(m_state.get());
}

void Hasher::add(std::string_view bytes) {
    XXH3_128bits_update(m_state.get(), bytes.data(), bytes.size());
}

void Hasher::addText(std::string_view text) {
    add(littleEndianBytes(text.size(), 8));
    add(text);
}

std::string Hasher::digest() const {
    const XXH128_hash_t hash = XXH3_128bits_digest(m_state.get());
    return fmt::format("{:016x}{:016x}", hash.high64, hash.low64);
}

} // namespace thaw
