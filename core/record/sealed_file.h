#pragma once

#include "core/base/names.h"
#include "core/formats/safetensors.h"

namespace thaw {

/// How much of a checkpoint is read to see that it is intact.
enum class Check { Header, Whole };

/// The safetensors file of a checkpoint, or of one rank's part of it. Its metadata lists a hash of
/// every tensor, so it may leave out those that another file in its folder holds: a *lender*.
class SealedFile {
public:
    /// One that is yet to be written, for which every tensor is read.
    explicit SealedFile(StreamedFile contents, const Progress& progress = {});

    /// Reads the header. Throws if that is damaged, is of a later format, or is no checkpoint's.
    explicit SealedFile(const std::filesystem::path& file);

    const std::filesystem::path& path() const { return m_path; }
    std::int64_t format() const { return m_format; }

    /// Empty if it has no such metadata.
    std::string text(const std::string& key) const;
    Names list(const std::string& key) const;

    /// Sixteen digits that stand for all that it holds.
    std::string id() const;

    /// Whether it has the same metadata and tensors, wherever it keeps them.
    bool sameAs(const SealedFile& other) const;

    /// The name that it has once only its borrowers need it. A part has no other.
    std::string lendingName() const;
    Names lenders() const;

    /// With the borrowed ones. Throws if a lender is missing, or a tensor is found to be damaged.
    TensorStreams tensors(Check check) const;

    /// Leaves out the tensors that `lender` holds, if they are intact and that saves much.
    void borrowFrom(const SealedFile& lender);

    /// Atomic and synced. The same contents and lenders give the same bytes.
    void write(const std::filesystem::path& file, Readers readers, const Progress& progress = {});

private:
    struct Listed {
        std::string hash;
        std::optional<TensorStream::Slice> slice;
    };

    const TensorStream* holds(const std::string& name, const std::string& hash) const;
    SealedFile openLender(const std::string& name) const;
    bool intact() const;

    std::filesystem::path m_path;
    std::int64_t m_format;
    StreamedFile m_own;
    std::map<std::string, Listed> m_listed;
};

/// Less than this is written again, so that a small model's checkpoints each stand alone.
constexpr std::uintmax_t kLeastLentBytes = std::uintmax_t{1} << 20;

} // namespace thaw
