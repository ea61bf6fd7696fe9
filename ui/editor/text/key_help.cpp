#include "ui/editor/text/key_help.h"

#include "core/steer/catalogue.h"
#include "ui/kit/text.h"

#include <map>

namespace thaw {

QString keyHelp(const QString& table, const QString& key) {
    static const std::map<QString, std::map<QString, QString>> kHelp{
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
          {"schedule", "A command at a step."}}},
        {"data",
         {{"train", "The fields to train on."},
          {"validation", "The same fields, to validate on."}}},
        {"field",
         {{"file", "A table, .npy, .npz or IDX file."},
          {"key", "The array to take from a .npz archive."},
          {"columns", "The numeric columns to take from a table."},
          {"labels", "The table's column that names each row's class."},
          {"audio", "A folder of sound files."},
          {"samples", "The length of a clip."},
          {"images", "A folder of images, with a subfolder for each class."},
          {"size", "The height and width that images are given."},
          {"labels_of", "The field of images whose classes this one holds."},
          {"values", "The numbers themselves."},
          {"generate", "The name of a built-in generator."},
          {"separator", "Between a table's cells. Default: found from the file."},
          {"decimal", "A table's decimal mark. Default: found from the file."},
          {"header",
           "Whether a table's first row names its columns. Default: found from the file."},
          {"sample_rate", "In Hz. Sound files are resampled to it."},
          {"channels", "Of images: 1 for grey, 3 for colour."},
          {"count", "How many examples are generated. Default: 1000."},
          {"seed", "Gives a generator other numbers."},
          {"classes", "How many classes are generated."},
          {"noise", "How far generated points scatter."},
          {"turns", "Of each arm of the spirals. Default: 1."},
          {"low", "The least of the uniform numbers. Default: 0."},
          {"high", "The upper bound of the uniform numbers. Default: 1."},
          {"pitch", "Of the generated voice, in Hz. Default: 120."},
          {"mean", "Is subtracted: one number, or one for each column or channel."},
          {"std", "Divides: one number, or one for each column or channel."},
          {"paired_with", "The independent field that this one is drawn together with."},
          {"class_names", "Names for the class numbers 0, 1 and so on."},
          {"keep_classes", "Keeps only the examples of these classes."},
          {"scale", "A factor for every number."},
          {"shape", "Reshapes each example. One size may be -1."},
          {"standardize", "true: mean 0 and deviation 1, by column or channel."},
          {"independent", "true: drawn apart from the other fields."}}},
        {"model",
         {{"layers", "A table for each layer, in the order in which they run."},
          {"weights", "A safetensors file to start from."},
          {"shapes", "By input, the shape that its examples must have; -1 is any size."},
          {"fresh", "What starts anew, and not from the weights file."},
          {"tie", "Second names for variables: { \"head.weight\" = \"embed.weight\" }."}}},
        {"model.layers",
         {{"name", "Dots make submodels: A.rnn and A.out form A."},
          {"type", "The kind of layer."},
          {"input", "A field, a layer, a submodel or a list of them. Default: the layer before."},
          {"activation", "Applied to the layer's output."},
          {"call", "In place of a type: runs a layer or submodel again, on the same variables."}}},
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
          {"momentum", "Of sgd and rmsprop."},
          {"nesterov", "true: Nesterov momentum, for sgd."},
          {"betas", "Of adam and adamw. Default: [0.9, 0.999]."},
          {"alpha", "Of rmsprop. Default: 0.99."},
          {"eps", "Keeps the divisor of an update above zero. Default: 1e-8."},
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
          {"validate_every", "Steps between validations."},
          {"checkpoint_every", "Steps between checkpoints."},
          {"cache_mib", "Memory for the outputs of frozen layers."},
          {"from_checkpoint", "A checkpoint to go on from, with its step and optimizer state."},
          {"probes", "false: the gradients of held layers are not measured."}}},
        {"schedule", {{"at", "The command applies once this many steps are done."}}}};
    for (const CommandType& type : commandCatalogue()) {
        const auto option =
            std::ranges::find(type.options, key.toStdString(), &CommandType::Option::key);
        if (table == "schedule" && (qt(type.key) == key || option != type.options.end())) {
            return qt(option != type.options.end() ? option->help : type.help).remove('`') + '.';
        }
    }
    const auto keys = kHelp.find(table);
    return keys != kHelp.end() && keys->second.contains(key) ? keys->second.at(key) : QString();
}

} // namespace thaw
