#pragma once

#include "core/base/progress.h"
#include "core/base/random.h"
#include "core/data/field_info.h"
#include "core/data/remark.h"
#include "core/experiment/data_spec.h"
#include "core/formats/array.h"

#include <memory>
#include <vector>

namespace thaw {

class Table;
class TableShelf;

/// The classes of some examples by name, before they have their numbers.
struct ExampleLabels {
    Names names;
    std::vector<Place> places; ///< Where each name was first found.
    Floats values;             ///< For each example, an index into `names`, or NaN if it has none.
    std::string whyNone = "it is neither a folder nor generated points";
};

/// A column's heading, and its cells.
using NamedTexts = std::pair<std::string, Names>;

/// The examples that one field of one split reads, before `scale` and the like.
struct Source {
    struct File {
        std::string name;  ///< Its path within the folder, or what a pattern's stars match.
        std::string shown; ///< The same, with the rest of such a pattern.
        Index length = 0;  ///< Of sound, in samples.
        Shape size;        ///< Of an image: its own height and width.
        /// Of all its pixels or samples, so that it is known at any `size` and `samples`.
        std::uint64_t fingerprint = 0;
    };
    struct Clip {
        Index file = 0;
        Index number = 0; ///< Among all that were cut from that file.

        auto operator<=>(const Clip&) const = default;
    };

    Array array; ///< Its first axis counts examples. A gap is NaN until it is filled.
    Place place; ///< The file or folder, or else the line of the experiment.
    FieldInfo::Kind kind = FieldInfo::Kind::Numbers;
    Names classNames;     ///< If its own numbers are classes.
    ExampleLabels labels; ///< What `labels_of` gives.
    int sampleRate = 0;
    /// Stands for generated numbers in the hash. Their last bits depend on the system's
    /// mathematical library, which must not keep a run from resuming on another machine.
    std::string recipe;

    std::vector<File> files; ///< Of a folder: one for each example, unless there are clips.
    std::vector<Clip> clips; ///< Of sound from files: one for each example.
    std::vector<double> levels;
    Names ignored;
    std::string order;    ///< As its key `order` says.
    bool derived = false; ///< It is the `labels_of` another.

    std::shared_ptr<const Table> table; ///< Until the fields are lined up.
    std::vector<Index> sheetRows;       ///< Of each example of a table.
    std::vector<ColumnInfo> columns;
    std::vector<NamedTexts> identifiers; ///< Of a table that is given for answers.

    Index found = 0;            ///< Files or rows, with those that gave no example.
    std::vector<Index> filled;  ///< The files or rows in which something is made up.
    std::vector<Index> lacking; ///< The examples that are of no use, for a gap.
    std::vector<Remark> remarks;

    /// The file, or else the row, that an example comes from.
    Index originOf(Index example) const {
        return clips.empty() ? example : clips.begin()[example].file;
    }

    /// The name of its file, its row as a spreadsheet counts it, or else its index.
    std::string nameOf(Index example) const;
};

/// What reading a source depends on, beside its own keys.
struct SourceContext {
    Random random; ///< For generators: differs by field and split.
    /// The training data's description, when reading examples that must agree with it.
    const FieldInfo* training = nullptr;
    bool learning = true;  ///< Whether these are training examples.
    bool target = false;   ///< Whether only losses read the field.
    bool exact = false;    ///< Whether to keep the digits that float32 would lose.
    bool borrowed = false; ///< Whether its keys were written for another file.
    Names targetColumns;   ///< Those of the same table that are targets.
    TableShelf* tables = nullptr;
    int sampleRate = 0; ///< Of the sound read so far, so that all fields share one.
    bool keepSilence = false;
    bool keepEnds = false; ///< Pads what is left of a sound after its whole clips.
    int threads = 0;       ///< The most that may read a folder's files. 0: every core.
    Progress progress;
};

/// `field "x"`, at the line of its keys.
Place fieldPlace(const Value& keys, std::string_view name);

/// Which of the source keys a field has. Checks that its other keys belong to that one.
std::string sourceKey(const Value& field, std::string_view name);

/// Reads any field but one with `labels_of`. It has at least one example, and finite numbers but
/// for a table's gaps.
Source readSource(const Value& field, std::string_view name, const SourceContext& context);

} // namespace thaw
