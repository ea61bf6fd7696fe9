#include "core/experiment/keys.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>

namespace thaw {

const std::vector<FileKey>& fileKeys(std::string_view table) {
    static const std::map<std::string_view, std::vector<FileKey>> kKeys{
        {"",
         {{"format", "The version of this file's format: 1."},
          {"name", "What runs of this experiment are called."},
          {"description", "A line on what to try."},
          {"seed", "Decides the start weights, the shuffling and all other chance."},
          {"data", "The fields of examples, for training and for validation."},
          {"model", "The layers."},
          {"loss", "One more loss."},
          {"objective", "Losses, and the variables that they train."},
          {"optimizer", "How variables are updated."},
          {"training", "Steps, batches and validation."},
          {"schedule", "A command at a step, or on a condition."}}},
        {"data",
         {{"train", "The fields to train on."},
          {"validation", "The same fields, to validate on."}}},
        {"field",
         {{"file", "A table, .npy, .npz or IDX file.", "file"},
          {"key", "The array to take from a .npz archive.", "file"},
          {"columns", "The columns to take from a table.", "table"},
          {"labels", "The table's column that names each row's class.", "table"},
          {"sheet", "The workbook's sheet to read. Default: the first.", "table"},
          {"range", "Where the table lies: \"A5:F15\", or \"A5\" for all from there on.", "table"},
          {"header", "Whether a table's first row names its columns. Default: found from the file.",
           "table"},
          {"separator", "Between a table's cells. Default: found from the file.", "table"},
          {"encoding", "Of a table that is not UTF-8, such as \"windows-1252\".", "table"},
          {"decimal", "A table's decimal mark. Default: found from the file.", "table"},
          {"date", "The format of a table's dates, such as \"%d/%m/%Y\".", "table"},
          {"missing", "The words and numbers that mean a gap, such as [\"NA\", -999].", "table"},
          {"text", "Columns that hold categories, even where these are numbers.", "table"},
          {"totals", "false: a table's last rows are examples, even if they sum up the others.",
           "table"},
          {"match_case", "Whether labels that differ only in letter case are different classes.",
           "table labels_of"},
          {"images", "A folder of images, with a subfolder for each class.", "images"},
          {"size", "The height and width that images are given.", "images masks"},
          {"channels", "Of images: 1 for grey, 3 for colour.", "images"},
          {"augment",
           "Varies training images: { flip = true, shift = 4, rotate = 10, zoom = 0.1, "
           "brightness = 0.2 }.",
           "any"},
          {"masks", "A folder of images that give each pixel's class.", "masks"},
          {"ignore",
           "The values or colours of masks that no loss counts. Default: 255 beside 0, 1 and so "
           "on.",
           "masks"},
          {"labels_of", "The field of images whose classes this one holds.", "labels_of"},
          {"values", "The numbers themselves.", "values"},
          {"generate", "The name of a built-in generator.", "generate"},
          {"count", "How many examples are generated. Default: 1000.", "generate"},
          {"seed", "Gives a generator other numbers.", "generate"},
          {"classes", "How many classes are generated.", "classes spirals rings blobs"},
          {"noise", "How far generated points scatter.", "spirals rings blobs"},
          {"turns", "Of each arm of the spirals. Default: 1.", "spirals"},
          {"low", "The least of the uniform numbers. Default: 0.", "uniform"},
          {"high", "The upper bound of the uniform numbers. Default: 1.", "uniform"},
          {"pitch", "Of the generated voice, in Hz. Default: 120.", "voice"},
          {"audio", "A folder of sound files.", "audio"},
          {"samples", "The length of a clip.", "audio voice"},
          {"resampler", "\"soxr\" (the default), or the slower \"libsamplerate\".", "audio"},
          {"sample_rate", "In Hz. Sound files are resampled to it.", "audio"},
          {"precision", "Of the statistics: \"double\" (the default) or \"single\"."},
          {"mean", "Is subtracted: one number, or one for each column or channel."},
          {"std", "Divides: one number, or one for each column or channel."},
          {"paired_with", "The independent field that this one is drawn together with."},
          {"class_names", "Names for the class numbers 0, 1 and so on."},
          {"keep_classes", "Keeps only the examples of these classes."},
          {"scale", "A factor for every number."},
          {"shape", "Reshapes each example. One size may be -1."},
          {"standardize", "true: mean 0 and deviation 1, by column or channel."},
          {"independent", "true: drawn apart from the other fields."},
          {"order", "Of numbered files, for rows that name none: \"natural\" or \"bytewise\"."}}},
        {"model",
         {{"layers", "A table for each layer, in the order in which they run."},
          {"weights", "A safetensors file to start from."},
          {"shapes", "By input, the shape that its examples must have; -1 is any size."},
          {"fresh", "What starts anew, and not from the weights file."},
          {"tie", "Second names for variables: { \"head.weight\" = \"embed.weight\" }."}}},
        {"model.layers",
         {{"name", "Dots make submodels: A.rnn and A.out form A."},
          {"type", "The kind of layer.", "typed"},
          {"input", "A field, a layer, a submodel or a list of them. Default: the layer before."},
          {"activation", "Applied to the layer's output."},
          {"call", "In place of a type: runs a layer or submodel again, on the same variables.",
           "call"}}},
        {"loss",
         {{"name", "As shown in plots and used in commands."},
          {"type", "The kind of loss."},
          {"weight", "Its factor in an objective. Default: 1."},
          {"enabled", "false: plotted, but it gives no gradient."}}},
        {"objective",
         {{"name", "As shown in plots and used in commands."},
          {"losses", "The losses whose weighted sum it minimises."},
          {"trains", "What it may update. Default: everything."},
          {"enabled", "false: it updates nothing until it is switched on."},
          {"optimizer", "Keys that override [optimizer] for this objective."}}},
        {"optimizer",
         {{"type", "The rule by which variables are updated. Default: adam."},
          {"learning_rate", "The size of an update. Default: 0.001."},
          {"momentum", "Of sgd and rmsprop.", "sgd rmsprop"},
          {"nesterov", "true: Nesterov momentum, for sgd.", "sgd"},
          {"betas", "Of adam and adamw. Default: [0.9, 0.999].", "adam adamw"},
          {"alpha", "Of rmsprop. Default: 0.99.", "rmsprop"},
          {"eps", "Keeps the divisor of an update above zero. Default: 1e-8.",
           "adam adamw rmsprop"},
          {"weight_decay", "Only what an update trains decays."},
          {"clip_norm", "The greatest length of an update's gradient."},
          {"warmup_steps", "The rate rises from zero over this many steps."},
          {"cosine_steps", "The rate falls to zero over this many steps."}}},
        {"training",
         {{"steps", "How long to train. Left out: until stopped."},
          {"batch_size", "The examples in one step. Default: 32."},
          {"shuffle", "false: the examples come in their own order."},
          {"validation_split", "The share of the examples to hold out."},
          {"split_seed", "Chooses the examples to hold out. By default it is the seed."},
          {"stratify",
           "The field of classes of each of which validation_split holds out that share."},
          {"validate_every", "Steps between validations."},
          {"checkpoint_every", "Steps between checkpoints."},
          {"best_by",
           "The metric that picks the best step, or { metric = \"...\", maximize = true }."},
          {"precision", "bfloat16 rounds the factors of large products in training, which is "
                        "faster on processors with AVX-512 BF16."},
          {"cache_mib", "Memory for the outputs of frozen layers."},
          {"from_checkpoint", "A checkpoint to go on from, with its step and optimizer state."},
          {"probes", "false: the gradients of held layers are not measured."}}},
        {"schedule",
         {{"at", "The command applies once this many steps are done."},
          {"when", "A rule: { metric = \"validation/error\", plateau = 3 }, or with below or "
                   "above; or \"then\"."}}}};
    static const std::vector<FileKey> kNone;
    return kKeys.contains(table) ? kKeys.at(table) : kNone;
}

Names experimentKeys(std::string_view table) {
    Names names;
    for (const FileKey& key : fileKeys(table)) {
        names.emplace_back(key.name);
    }
    return names;
}

Names experimentKeys(std::string_view table, const Names& kinds) {
    Names names;
    for (const FileKey& key : fileKeys(table)) {
        if (std::ranges::any_of(kinds, [own = fmt::format(" {} ", key.kinds)](const auto& kind) {
                return own.find(' ' + kind + ' ') != std::string::npos;
            })) {
            names.emplace_back(key.name);
        }
    }
    return names;
}

} // namespace thaw
