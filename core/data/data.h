#pragma once

#include "core/base/progress.h"
#include "core/base/random.h"
#include "core/base/tensor.h"
#include "core/data/field_info.h"
#include "core/data/given_fields.h"
#include "core/data/seen_examples.h"
#include "core/experiment/data_spec.h"

#include <memory>
#include <span>

namespace thaw {

enum class Split { Train, Validation };

/// An experiment's examples. It never changes once made, so threads may share it.
class Data {
public:
    /// Reads and checks every field, on at most `threads` threads, or with 0 on every core. No
    /// example that is `seen` validates; SeenByWeights is thrown if too few others are left.
    static std::shared_ptr<const Data> load(const DataSpec& spec, const Progress& progress = {},
                                            int threads = 0, const SeenExamples& seen = {});

    /// Other examples in the place of the validation ones, and no training examples.
    static std::shared_ptr<const Data> given(const DataSpec& spec, const DataInfo& trained,
                                             const std::vector<GivenInput>& inputs, Purpose purpose,
                                             const Progress& progress = {}, int threads = 0);

    /// Data that is known only by its description, and cannot be gathered.
    static std::shared_ptr<const Data> described(DataInfo info);

    ~Data();

    bool loaded() const;

    /// The fields, in file order. Other functions take an index into it.
    const DataInfo& info() const;

    /// The lines of the fields' accounts that tell of something left out or made up.
    const Names& notes() const;

    /// With the examples that were `seen` when it was loaded.
    const Overlap& overlap() const;

    /// Writes the examples `rows` of a field one after another, scaled and standardised.
    /// Allocates nothing.
    void gather(std::size_t field, Split split, std::span<const Index> rows, float* out) const;

    /// As `gather`, for a field that is `augmented`. `random` must be the same for all fields of a
    /// batch, and `first` is the place of the first of these rows in that batch.
    void gatherAugmented(std::size_t field, std::span<const Index> rows, const Random& random,
                         Index first, float* out) const;

    /// The name of an example's file, its row as a spreadsheet counts it, or else its index.
    std::string exampleName(Split split, Index row) const;

    /// How many clips long the file of a validation example is. Infinite unless it is a sound.
    double clipsInFileOf(Index row) const;

    /// The height and width of a validation example's image file. Empty if it has none.
    Shape pictureSize(Index row) const;

    /// Of a table that was given: the heading of each column that tells the rows apart and that no
    /// field reads, with its cell for each example.
    std::vector<std::pair<std::string, Names>> identifiers() const;

    /// Throws, naming the file and the example, unless every number in the field is a whole one
    /// from 0 up to, but without, `count`, or void. `user` is who needs that: `loss "error"`.
    void requireIndices(std::size_t field, Index count, std::string_view user) const;

    /// Some examples of every field, for a preview. Rows past a field's end wrap around.
    TensorMap examples(Split split, Index first, Index count) const;

private:
    struct Fields;
    static std::shared_ptr<const Data> of(std::vector<Field> fields, Overlap overlap = {});
    explicit Data(std::unique_ptr<Fields> fields);
    std::unique_ptr<Fields> m_fields;
};

} // namespace thaw
